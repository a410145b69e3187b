# shellcheck shell=bash
# The noise-robust systems of the thesis. steps/ladder.sh sources this. They have front ends of
# their own, in data/gabor/, data/denoised/ and data/combined/, and the baseline's lexicon and
# schedule. The recipe has the options filters and tandem, and a conf/SYSTEM.conf for each.
declare conf system_list

is_thesis() { [[ $1 =~ ^(gabor|gabor-direct|denoised|combined)$ ]]; }
wants_thesis() { wants gabor gabor-direct denoised combined; }
trains_tandem() { wants gabor combined && [[ -z ${tandem:-} ]]; }

thesis_front_ends() {
  if wants gabor gabor-direct || trains_tandem; then echo gabor; fi
  if wants denoised; then echo denoised; fi
  if wants combined; then echo combined; fi
}

# thesis_data SYSTEM DATA: the directory with DATA's utterances and that system's features.
thesis_data() { _with_front_end "${1%-direct}" "$2"; }

# make_thesis_feats NAME DATA [OPTION...]: with conf/features/NAME.conf.
make_thesis_feats() {
  local options=(--front-end "$1")
  [[ $1 == denoised || -z ${filters:-} ]] || options+=(--filter-set "$filters")
  configured "features/$1" steps/make_feats.sh "${options[@]}" "${@:2}"
}

# thesis_features NAME DATA: stage 2 for one front end and data directory.
thesis_features() {
  utils/copy_data_dir.sh "$2" "$(thesis_data "$1" "$2")"
  make_thesis_feats "$1" "$(thesis_data "$1" "$2")"
}

# label_phones DATA LANG SUFFIX: exp/targets$SUFFIX/phones.ctm, by monophones trained on DATA.
label_phones() {
  utils/copy_data_dir.sh "$1" "data/targets$3"
  configured mfcc steps/make_mfcc.sh "data/targets$3"
  configured mono steps/train_mono.sh "data/targets$3" "$2" "exp/targets$3"
  steps/align_si.sh "data/targets$3" "$2" "exp/targets$3" "exp/targets$3"
  steps/get_train_ctm.sh --textgrids false "data/targets$3" "$2" "exp/targets$3"
}

# train_tandem DATA LABELS_SUFFIX SUFFIX: exp/tandem$SUFFIX, on DATA. Noisy copies take their sources' labels.
train_tandem() {
  configured tandem steps/train_tandem.sh "$(thesis_data gabor "$1")" "exp/targets$2/phones.ctm" "exp/tandem$3"
}

# train_thesis SCHEDULE DATA LANG SUFFIX TANDEM_SUFFIX [OPTION...]: the HMMs, in stage 6.
train_thesis() {
  local system data model options
  for system in "${system_list[@]}"; do
    is_thesis "$system" || continue
    data=$(thesis_data "$system" "$2") model=exp/$system$4 options=("${@:6}")
    case $system in
      gabor | combined) options+=(--tandem "${tandem:-exp/tandem$5}") ;;
      denoised) model+=_ml ;;
    esac
    configured "$system" steps/train_words.sh "${options[@]}" "$1" "$data" "$3" "$model"
    [[ $system != denoised ]] || configured mmi steps/train_mmi.sh "$data" "$3" "$model" "exp/$system$4"
  done
}

# compare_streams DECODE_DIR...: the oracle of gabor and denoised among these, into exp/oracle.
# It sets $compared to the options that put it into the report.
compare_streams() {
  local decode pairs=()
  compared=()
  wants gabor && wants denoised || return 0
  for decode; do
    [[ $decode != exp/denoised_* ]] || pairs+=("$decode" "exp/gabor_${decode#exp/denoised_}")
  done
  configured oracle icefall-ext compare-errors --quiet true exp/oracle "${pairs[@]}"
  # shellcheck disable=SC2034
  compared=(--additions exp/oracle)
}
