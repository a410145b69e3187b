# shellcheck shell=bash
# What the closed-set recipes share to set machines beside listeners. Source this after
# steps/ladder.sh. The recipe has the options listeners and perceptual. conf/analysis.conf and
# conf/perceptual.conf, if there are any, have further options for those steps.
declare conf listeners perceptual system_list suffix train tests name snr snrs

split_listeners() { icefall-ext split-listeners --listeners "$listeners" data/panels; }

# train_perceptual SYSTEM SUFFIX TRAIN "TEST..." [OPTION...]: into exp/SYSTEM$SUFFIX/perceptual.
train_perceptual() {
  local folders
  ! has_own_features "$1" || return 0
  read -ra folders <<<"$4"
  configured perceptual icefall-ext train-perceptual --system "$1" "${@:5}" data/panels/trials.tsv \
    "$3" "$(lang_of "$1")" "exp/$1$2" "${folders[@]}"
}

cell_perceptual() {
  local system
  for system in "${system_list[@]}"; do
    train_perceptual "$system" "$suffix" "$train" "${tests[*]}" --features "$name" --train "$snr"
  done
}

# grid_stimuli: a data directory of steps/grid.sh with all tokens, in noise if there is any.
grid_stimuli() {
  local one all
  IFS=, read -ra all <<<"$snrs"
  for one in "${all[@]}"; do
    [[ $one == clean ]] || break
  done
  _enter "0 $one 1"
  echo "data/$name/all_$one"
}

# prepare_analysis DATA CTM: measure the spectra, and set $analysis to steps/report.sh's options.
prepare_analysis() {
  icefall-ext measure-spectra "$1" exp/spectra
  analysis=(--spectra exp/spectra --phones "$2" --listeners "$listeners")
  ! $perceptual || analysis+=(--listeners data/panels/trials.tsv --perceptual true)
  [[ ! -f $conf/analysis.conf ]] || analysis+=(--config "$conf/analysis.conf")
}
