# shellcheck shell=bash
# The neural systems. steps/ladder.sh sources this.
# nnet is the network of best, for a recipe whose best is more than that.

_networks=(best nnet ctc ctc-word ctc-bpe lfmmi pretrained)
job_variables+=(_networks)

is_network() { [[ " ${_networks[*]} " == *" $1 "* ]]; }
wants_network() { wants "${_networks[@]}"; }
wants_hybrid() { wants best nnet pretrained; }

# _as SYSTEM STEP ARGUMENT...: with conf/networks.conf, and conf/SYSTEM.conf on top of it.
_as() { configured networks configured "$1" "${@:2}"; }

# train_networks DATA LANG SUFFIX: stage 6. DATA is what tri1 was trained on.
train_networks() {
  local system model data
  if wants_hybrid; then steps/align_si.sh "$1" "$2" "exp/tri1$3" "exp/tri1$3_ali"; fi
  for system in "${_networks[@]}"; do
    wants "$system" || continue
    model=exp/$system$3 data=$(features_for "$system" "$1")
    case $system in
      lfmmi) _as "$system" steps/train_lfmmi.sh "$data" "$2" "$model" ;;
      ctc) _as "$system" steps/train_ctc.sh "$data" "$2" "$model" ;;
      ctc-*)
        utils/respell_lang.sh --units "${system#ctc-}" "$data" "$2" "$model/lang"
        _as "$system" steps/train_ctc.sh "$data" "$model/lang" "$model"
        ;;
      *) _as "$system" steps/train_nnet.sh "$data" "$2" "exp/tri1$3_ali" "$model" ;;
    esac
  done
}
