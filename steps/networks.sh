# shellcheck shell=bash
# The neural systems. steps/ladder.sh sources this. They have front ends of their own, and so
# data directories of their own: data/net-fbank/ and, for pretrained, data/net-encoder/.

_on_fbank=(best ctc ctc-word ctc-bpe lfmmi)
_networks=("${_on_fbank[@]}" pretrained)
job_variables+=(_on_fbank _networks)

is_network() { [[ " ${_networks[*]} " == *" $1 "* ]]; }
wants_network() { wants "${_networks[@]}"; }

network_front_ends() {
  if wants "${_on_fbank[@]}"; then echo net-fbank; fi
  if wants pretrained; then echo net-encoder; fi
}

# _with_front_end NAME DATA: data/PART and data/OTHER/PART both become data/NAME/PART.
_with_front_end() {
  local part=${2#data/}
  echo "data/$1/${part#*/}"
}

# features_for SYSTEM DATA: the directory with DATA's utterances and that system's features.
features_for() {
  if [[ $1 == pretrained ]]; then
    _with_front_end net-encoder "$2"
  elif is_network "$1"; then
    _with_front_end net-fbank "$2"
  elif is_thesis "$1"; then
    thesis_data "$1" "$2"
  else
    echo "$2"
  fi
}

# make_network_feats NAME DATA [OPTION...]: with conf/NAME.conf.
make_network_feats() {
  case $1 in
    net-fbank) configured "$1" steps/make_fbank.sh --num-mel-bins 40 "${@:2}" ;;
    net-encoder) configured "$1" steps/make_feats.sh --front-end encoder "${@:2}" ;;
  esac
}

# network_features DATA [OPTION...]: stage 2 for one data directory.
network_features() {
  local front_end own
  for front_end in $(network_front_ends); do
    own=$(_with_front_end "$front_end" "$1")
    utils/copy_data_dir.sh "$1" "$own"
    make_network_feats "$front_end" "$own" "${@:2}"
  done
}

# _as SYSTEM STEP ARGUMENT...: with conf/networks.conf, and conf/SYSTEM.conf on top of it.
_as() { configured networks configured "$1" "${@:2}"; }

# train_networks DATA LANG SUFFIX: stage 6. DATA is what tri1 was trained on.
train_networks() {
  local system model data
  if wants best pretrained; then steps/align_si.sh "$1" "$2" "exp/tri1$3" "exp/tri1$3_ali"; fi
  for system in "${_networks[@]}"; do
    wants "$system" || continue
    model=exp/$system$3 data=$(features_for "$system" "$1")
    case $system in
      best | pretrained) _as "$system" steps/train_nnet.sh "$data" "$2" "exp/tri1$3_ali" "$model" ;;
      lfmmi) _as "$system" steps/train_lfmmi.sh "$data" "$2" "$model" ;;
      ctc) _as "$system" steps/train_ctc.sh "$data" "$2" "$model" ;;
      ctc-*)
        utils/respell_lang.sh --units "${system#ctc-}" "$data" "$2" "$model/lang"
        _as "$system" steps/train_ctc.sh "$data" "$model/lang" "$model"
        ;;
    esac
  done
}
