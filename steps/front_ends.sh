# shellcheck shell=bash
# Front ends by name, and the systems that have one of their own. steps/ladder.sh sources this.
# The features of the front end NAME lie in data/NAME/.
declare conf system_list

front_end_of() {
  case $1 in
    best | nnet | ctc | ctc-* | lfmmi) echo net-fbank ;;
    pretrained) echo net-encoder ;;
    gabor | gabor-direct) echo gabor ;;
    denoised | combined) echo "$1" ;;
  esac
}

has_own_features() { [[ -n $(front_end_of "$1") ]]; }

# own_front_ends: those that --systems needs, each once.
own_front_ends() {
  local system
  {
    for system in "${system_list[@]}"; do front_end_of "$system"; done
    if trains_tandem; then echo gabor; fi
  } | sort -u
}

# features_for SYSTEM DATA: the directory with DATA's utterances and that system's features.
features_for() {
  if has_own_features "$1"; then _with_front_end "$(front_end_of "$1")" "$2"; else echo "$2"; fi
}

# _with_front_end NAME DATA: data/PART and data/OTHER/PART both become data/NAME/PART.
_with_front_end() {
  local part=${2#data/}
  echo "data/$1/${part#*/}"
}

# What a recipe's options channel and rate, if it has them, mean to a front end.
audio_options=(--channel "${channel:-}")
((${rate:-0} == 0)) || audio_options+=(--sample-frequency "$rate" --resample true)
job_variables+=(audio_options)

# make_front_end NAME DATA [OPTION...]: with conf/features/NAME.conf, or a network's conf/NAME.conf.
make_front_end() {
  local options=(--front-end "$1")
  case $1 in
    net-fbank) configured "$1" steps/make_fbank.sh --num-mel-bins 40 "${@:2}" ;;
    net-encoder) configured "$1" steps/make_feats.sh --front-end encoder "${@:2}" ;;
    *)
      if _is_defined "$1"; then options=(); fi
      if [[ $1 =~ ^(gabor|combined)$ && -n ${filters:-} ]]; then options+=(--filter-set "$filters"); fi
      configured "features/$1" steps/make_feats.sh "${options[@]}" "${@:2}"
      ;;
  esac
}

# _is_defined NAME: whether its file defines it. Otherwise the file has options for the front end NAME.
_is_defined() {
  [[ -f $conf/features/$1.conf ]] || return 1
  grep -q '^[^#]*front.end' "$conf/features/$1.conf" ||
    [[ $(steps/make_feats.sh --help | grep '^  --front-end') != *" $1, "* ]]
}

# add_features NAME DATA [OPTION...]: a copy of DATA with that front end's features.
add_features() {
  utils/copy_data_dir.sh "$2" "$(_with_front_end "$1" "$2")"
  make_front_end "$1" "$(_with_front_end "$1" "$2")" "${@:3}"
}

# own_features DATA [OPTION...]: such a copy for each system that needs one.
own_features() {
  local front_end
  for front_end in $(own_front_ends); do add_features "$front_end" "$@"; done
}

# For the recipe folders that `icefall-ext init` has already written.
network_features() { own_features "$@"; }
thesis_features() { add_features "$@"; }
thesis_front_ends() { :; }
