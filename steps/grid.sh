# shellcheck shell=bash
# A grid of front ends by training SNRs by folds. Source this after steps/ladder.sh.
# The recipe has the options features, snrs, training, noise, snr_rule and process, and its stage 1
# leaves data/split/folds and data/split/FOLD/{train,test}. conf/features/NAME.conf, if there is
# one, defines the front end NAME, and conf/noise.conf has further options for steps/add_noise.sh.
declare conf features snrs training noise snr_rule process system_list compared phone_decodes
IFS=, read -ra _features <<<"${features//, /,}"
IFS=, read -ra _snrs <<<"${snrs// /}"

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

_read_folds() {
  folds=()
  while read -r fold; do folds+=("$fold"); done <data/split/folds
}

# _run FUNCTION: in each of $cells.
job_variables+=(_features _snrs _work)
_run() {
  _work=$1
  as_jobs _in_cell "${cells[@]}"
}

_in_cell() {
  _enter "$1"
  "$_work"
}

# in_cells FUNCTION: it may use $train, $tests, $suffix, $snr and $cell_systems.
in_cells() {
  _read_folds
  # shellcheck disable=SC2046
  _cells $(_training_snrs)
  _run "$1"
}

# All utterances are mixed and analysed once, whichever folds they are in.
_analyse() {
  local all=data/$name/all_$snr audio=(--channel "${channel:-}")
  if [[ $snr == clean && -z $process && ! -f $conf/noise.conf ]]; then
    utils/copy_data_dir.sh data/split/pool "$all"
  else
    configured noise steps/add_noise.sh --noise "$noise" --snr-rule "$snr_rule" --snrs "$snr" \
      --process "$process" "${audio[@]}" --masker-data "$(_first_fold)/train" data/split/pool "$all"
  fi
  ((${rate:-0} == 0)) || audio+=(--sample-frequency "$rate" --resample true)
  if [[ $feature == net-fbank || $feature == net-encoder ]]; then
    make_network_feats "$feature" "$all" "${audio[@]}"
  elif is_thesis "$feature"; then
    make_thesis_feats "$feature" "$all" "${audio[@]}"
  elif [[ -f $conf/features/$feature.conf ]]; then
    steps/make_feats.sh "${audio[@]}" --config "$conf/features/$feature.conf" "$all"
  else
    steps/make_feats.sh "${audio[@]}" --front-end "$feature" "$all"
  fi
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
  # shellcheck disable=SC2207
  local needed=("${_snrs[@]}") _features=("${_features[@]}" $(network_front_ends)) own
  for own in $(thesis_front_ends); do
    [[ " ${_features[*]} " == *" $own "* ]] || _features+=("$own")
  done
  if _trains clean && [[ ,$snrs, != *,clean,* ]]; then needed+=(clean); fi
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

# Stages 4 to 7 of a cell.
cell_monophones() {
  train_baseline "$train" "$(lang_of baseline)" "$suffix"
  train_monophones "$train" "$(lang_of mono)" "$suffix"
}

cell_triphones() { train_triphones "$train" "$(lang_of tri1)" "$suffix"; }

cell_networks() { [[ $feature != "${_features[0]}" ]] || train_networks "$train" "$(lang_of best)" "$suffix"; }

# grid_thesis [OPTION...]: the tandem's labels come from each fold's clean training set.
job_variables+=(_word_options)
_word_options=()
grid_thesis() {
  local _features=("${_features[0]}") _word_options=("$@")
  _read_folds
  _cells clean
  if trains_tandem; then _run _label_fold; fi
  in_cells _train_thesis
}

_label_fold() { label_phones "data/split/$fold/train" "$(lang_of mono)" "_$fold"; }

_train_thesis() {
  if trains_tandem; then train_tandem "$train" "_$fold" "$suffix"; fi
  train_thesis steps/baseline.schedule "$train" "$(lang_of gabor)" "$suffix" "$suffix" "${_word_options[@]}"
}

cell_decode() {
  local system tuned_on
  for system in "${cell_systems[@]}"; do
    tuned_on=$train
    [[ -f $(lang_of "$system")/G.fst ]] || tuned_on=
    decode_system "$system" "$suffix" "$(lang_of "$system")" "$tuned_on" "${tests[@]}"
  done
}

# cell_score FUNCTION CONDITIONS: score_system or score_phones, for each system and test set.
cell_score() {
  local system test label
  for system in "${cell_systems[@]}"; do
    label=$name
    ! has_own_features "$system" || label=
    for test in "${tests[@]}"; do
      "$1" "$system" "$suffix" "$test" --features "$label" --train "$snr" --test test --by "$2"
    done
  done
}

_score() { cell_score score_system "$ICEFALL_EXT_SCORE_BY"; }

# grid_report CONDITIONS [OPTION...]: score by those conditions. The options are steps/report.sh's.
grid_report() {
  local system cell test
  export ICEFALL_EXT_SCORE_BY=$1
  shift
  in_cells _score
  decodes=()
  for system in "${system_list[@]}"; do
    for cell in "${cells[@]}"; do
      _enter "$cell"
      [[ " ${cell_systems[*]} " == *" $system "* ]] || continue
      for test in "${tests[@]}"; do decodes+=("exp/$system$suffix/decode_${test##*/}"); done
    done
  done
  compare_streams "${decodes[@]}"
  steps/report.sh "$@" "${compared[@]}" data/split exp "${decodes[@]}" "${phone_decodes[@]}"
}
