# shellcheck shell=bash
# What the closed-set recipes share to set machines beside listeners. Source this after
# steps/ladder.sh. conf/analysis.conf and conf/perceptual.conf, if there are any, have further
# options for those steps.
: "${listeners=}"       # listeners' trials, votes or confusions: files, with commas
: "${perceptual=false}" # also train on half of the listeners' answers, in stage 6
declare conf cell_systems suffix train tests snr

split_listeners() { icefall-ext split-listeners --listeners "$listeners" data/panels; }

# train_perceptual SYSTEM SUFFIX TRAIN "TEST..." [OPTION...]: into exp/SYSTEM$SUFFIX/perceptual.
train_perceptual() {
  local part folders=()
  ! is_network "$1" || return 0
  for part in "$3" $4; do folders+=("$(features_for "$1" "$part")"); done
  configured perceptual icefall-ext train-perceptual --system "$1" "${@:5}" data/panels/trials.tsv \
    "${folders[0]}" "$(lang_of "$1")" "exp/$1$2" "${folders[@]:1}"
}

cell_perceptual() {
  local system
  for system in "${cell_systems[@]}"; do
    train_perceptual "$system" "$suffix" "$train" "${tests[*]}" --features "$(features_label "$system")" --train "$snr"
  done
}

# prepare_analysis DATA CTM: measure the spectra, and set $analysis to steps/report.sh's options.
prepare_analysis() {
  icefall-ext measure-spectra "$1" exp/spectra
  analysis=(--spectra exp/spectra --phones "$2" --listeners "$listeners")
  ! $perceptual || analysis+=(--listeners data/panels/trials.tsv --perceptual true)
  [[ ! -f $conf/analysis.conf ]] || analysis+=(--config "$conf/analysis.conf")
}
