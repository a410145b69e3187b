# shellcheck shell=bash
# A grid of front ends by training SNRs by folds. Source this after steps/ladder.sh.
# The recipe's stage 1 leaves data/split/folds and data/split/FOLD/{train,test}.
# conf/noise.conf, if there is one, has further options for steps/add_noise.sh.
: "${features=mfcc}"       # front ends: names, or files in conf/features/, or file.py:function
: "${snrs=clean}"          # a list of SNRs in dB, or clean
: "${training=matched}"    # at each test SNR, each with each, clean, or all SNRs: {matched,crossed,clean,multi}
: "${noise=speech-shaped}" # icra1, speech-shaped, modulated, talker, babble, or a file or folder
: "${snr_rule=speech}"     # measure the SNR over the speech, file or overlap, or by p56
: "${process=}"            # pass the stimuli through file.py:function or a command
declare conf system_list audio_options compared phone_decodes
IFS=, read -ra _features <<<"${features//, /,}"
IFS=', ' read -ra _snrs <<<"$snrs"

_trains() { [[ ,$training, == *,$1,* ]]; }

_training_snrs() {
  local snr
  if _trains matched || _trains crossed; then
    for snr in "${_snrs[@]}"; do
      if [[ $snr != clean ]] || ! _trains clean; then echo "$snr"; fi
    done
  fi
  if _trains clean; then echo clean; fi
  if _trains multi; then echo multi; fi
}

# Cells are "FRONT_END_NUMBER SNR FOLD". A step inside one sees the variables that this sets.
_enter() {
  local number one member
  read -r number snr fold <<<"$1"
  feature=${_features[number]}
  name=${feature##*/}
  name=${name//[^A-Za-z0-9.-]/-}
  suffix=_${name}_$snr
  [[ $fold == 1 ]] || suffix+=_$fold
  train=data/$name/$fold/train_$snr
  tests=("data/$name/$fold/test_$snr")
  # A system with a front end of its own runs once, beside the first of $features.
  cell_systems=()
  for member in "${system_list[@]}"; do
    if ((number == 0)) || ! has_own_features "$member"; then cell_systems+=("$member"); fi
  done
  if _trains crossed || [[ $snr == multi ]] || { [[ $snr == clean ]] && _trains clean; }; then
    tests=()
    for one in "${_snrs[@]}"; do tests+=("data/$name/$fold/test_$one"); done
  fi
}

# _cells SNR...: sets $cells to every front end at those SNRs in each of $folds.
_cells() {
  local number snr fold
  cells=()
  for number in "${!_features[@]}"; do
    for snr; do
      for fold in "${folds[@]}"; do cells+=("$number $snr $fold"); done
    done
  done
}

_read_folds() { mapfile -t folds <data/split/folds; }

# _run FUNCTION [ARGUMENT...]: in each of $cells.
job_variables+=(_features _snrs _work)
_run() {
  _work=("$@")
  as_jobs _in_cell "${cells[@]}"
}

_in_cell() {
  _enter "$1"
  "${_work[@]}"
}

_trained_cells() {
  _read_folds
  # shellcheck disable=SC2046
  _cells $(_training_snrs)
}

# in_cells FUNCTION [ARGUMENT...]: side by side. It may use $train, $tests, $suffix, $snr and $cell_systems.
in_cells() {
  _trained_cells
  _run "$@"
}

# each_cell FUNCTION [ARGUMENT...]: the same in turn, so that it can set variables.
each_cell() {
  local cell
  _trained_cells
  for cell in "${cells[@]}"; do
    _enter "$cell"
    "$@"
  done
}

# All utterances are mixed and analysed once, whichever folds they are in.
_analyse() {
  local all=data/$name/all_$snr
  if [[ $snr == clean && -z $process && ! -f $conf/noise.conf ]]; then
    utils/copy_data_dir.sh data/split/pool "$all"
  else
    configured noise steps/add_noise.sh --noise "$noise" --snr-rule "$snr_rule" --snrs "$snr" \
      --process "$process" --channel "${channel:-}" --masker-data "$(_first_fold)/train" \
      data/split/pool "$all"
  fi
  make_front_end "$feature" "$all" "${audio_options[@]}"
}

_first_fold() { echo "data/split/$(head -n 1 data/split/folds)"; }

_deal() {
  local part
  for part in train test; do
    utils/subset_data_dir.sh --like "data/split/$fold/$part" "data/$name/all_$snr" "data/$name/$fold/${part}_$snr"
  done
}

_join() {
  local one parts=()
  for one in "${_snrs[@]}"; do parts+=("data/$name/$fold/train_$one"); done
  utils/combine_data.sh "$train" "${parts[@]}"
}

grid_features() {
  local needed=("${_snrs[@]}") _features=("${_features[@]}") own
  for own in $(own_front_ends); do
    [[ " ${_features[*]} " == *" $own "* ]] || _features+=("$own")
  done
  if _trains clean && [[ " ${_snrs[*]} " != *" clean "* ]]; then needed+=(clean); fi
  utils/combine_data.sh --union true data/split/pool "$(_first_fold)"/{train,test}
  folds=(1)
  _cells "${needed[@]}"
  _run _analyse
  _read_folds
  _cells "${needed[@]}"
  _run _deal
  if _trains multi; then
    _cells multi
    _run _join
  fi
}

# grid_stimuli: a data directory with all tokens, in noise if there is any.
grid_stimuli() {
  local one
  for one in "${_snrs[@]}"; do
    [[ $one == clean ]] || break
  done
  _enter "0 $one 1"
  echo "data/$name/all_$one"
}

# Stages 4 to 7 of a cell. The arguments of this one are options for the baseline.
cell_monophones() {
  train_baseline "$train" "$(lang_of baseline)" "$suffix" "$@"
  train_monophones "$train" "$(lang_of mono)" "$suffix"
}

cell_triphones() { train_triphones "$train" "$(lang_of tri1)" "$suffix"; }

cell_networks() { [[ $feature != "${_features[0]}" ]] || train_networks "$train" "$(lang_of best)" "$suffix"; }

# grid_thesis [OPTION...]: the tandem's labels come from each fold's clean training set.
grid_thesis() {
  local _features=("${_features[0]}")
  _read_folds
  _cells clean
  if trains_tandem; then _run _label_fold; fi
  in_cells _train_thesis "$@"
}

_label_fold() { label_phones "data/split/$fold/train" "$(lang_of mono)" "_$fold"; }

_train_thesis() {
  if trains_tandem; then train_tandem "$train" "_$fold" "$suffix"; fi
  train_thesis steps/baseline.schedule "$train" "$(lang_of gabor)" "$suffix" "$suffix" "$@"
}

cell_decode() {
  local system tuned_on
  for system in "${cell_systems[@]}"; do
    tuned_on=$train
    [[ -f $(lang_of "$system")/G.fst ]] || tuned_on=
    decode_system "$system" "$suffix" "$(lang_of "$system")" "$tuned_on" "${tests[@]}"
  done
}

# features_label SYSTEM: in the results. It is empty where the steps are to name the front end.
features_label() { has_own_features "$1" || echo "$name"; }

# cell_score FUNCTION CONDITIONS: score_system or score_phones, for each system and test set.
cell_score() {
  local system test
  for system in "${cell_systems[@]}"; do
    for test in "${tests[@]}"; do
      "$1" "$system" "$suffix" "$test" --features "$(features_label "$system")" --train "$snr" --test test --by "$2"
    done
  done
}

_list_decodes() {
  local test
  [[ " ${cell_systems[*]} " == *" $1 "* ]] || return 0
  for test in "${tests[@]}"; do decodes+=("exp/$1$suffix/decode_${test##*/}"); done
}

# grid_report CONDITIONS [OPTION...]: score by those conditions. The options are steps/report.sh's.
grid_report() {
  local system
  in_cells cell_score score_system "$1"
  decodes=()
  for system in "${system_list[@]}"; do each_cell _list_decodes "$system"; done
  compare_streams "${decodes[@]}"
  steps/report.sh "${@:2}" "${compared[@]}" data/split exp "${decodes[@]}" "${phone_decodes[@]}"
}
