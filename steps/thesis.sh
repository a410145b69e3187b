# shellcheck shell=bash
# The noise-robust systems of the thesis, with the baseline's lexicon and schedule. steps/ladder.sh
# sources this. The recipe has the options filters and tandem, and a conf/SYSTEM.conf for each.
declare conf system_list

is_thesis() { [[ $1 =~ ^(gabor|gabor-direct|denoised|combined)$ ]]; }
wants_thesis() { wants gabor gabor-direct denoised combined; }
trains_tandem() { wants gabor combined && [[ -z ${tandem:-} ]]; }

# label_phones DATA LANG SUFFIX: exp/targets$SUFFIX/phones.ctm, by monophones trained on DATA.
label_phones() {
  utils/copy_data_dir.sh "$1" "data/targets$3"
  configured mfcc steps/make_mfcc.sh "data/targets$3"
  configured mono steps/train_mono.sh "data/targets$3" "$2" "exp/targets$3"
  time_phones "data/targets$3" "$2" "exp/targets$3" "exp/targets$3"
}

# train_tandem DATA LABELS_SUFFIX SUFFIX: exp/tandem$SUFFIX, on DATA. Noisy copies take their sources' labels.
train_tandem() {
  configured tandem steps/train_tandem.sh "$(features_for gabor "$1")" "exp/targets$2/phones.ctm" "exp/tandem$3"
}

# train_thesis SCHEDULE DATA LANG SUFFIX TANDEM_SUFFIX [OPTION...]: the HMMs, in stage 6.
train_thesis() {
  local system data model options
  for system in "${system_list[@]}"; do
    is_thesis "$system" || continue
    data=$(features_for "$system" "$2") model=exp/$system$4 options=("${@:6}")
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
