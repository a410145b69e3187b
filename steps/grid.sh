# shellcheck shell=bash
# A grid of front ends by training SNRs by folds. Source this after steps/ladder.sh.
# The recipe has the options features, snrs, training, noise, snr_rule and process, and its stage 1
# leaves data/split/folds and data/split/FOLD/{train,test}. conf/features/NAME.conf, if there is
# one, defines the front end NAME, and conf/noise.conf has further options for steps/add_noise.sh.
declare conf features snrs training noise snr_rule process system_list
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
  local number one
  read -r number snr fold <<<"$1"
  feature=${_features[number]}
  name=${feature##*/}
  name=${name//[^A-Za-z0-9.-]/-}
  suffix=_${name}_$snr
  [[ $fold == 1 ]] || suffix+=_$fold
  train=data/$name/$fold/train_$snr
  tests=("data/$name/$fold/test_$snr")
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

# in_cells FUNCTION: it may use $train, $tests, $suffix and $snr.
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
  if [[ -f $conf/features/$feature.conf ]]; then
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
  local needed=("${_snrs[@]}")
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

# These three are stages 4, 5 and 7 of a cell whose systems all use one lang directory: the fold's
# own, data/lang/FOLD, or else data/lang.
_lang() { if [[ -d data/lang/$fold ]]; then echo "data/lang/$fold"; else echo data/lang; fi; }

cell_monophones() {
  train_baseline "$train" "$(_lang)" "$suffix"
  train_monophones "$train" "$(_lang)" "$suffix"
}

cell_triphones() { train_triphones "$train" "$(_lang)" "$suffix"; }

cell_decode() {
  local system tuned_on=$train
  [[ -f $(_lang)/G.fst ]] || tuned_on=
  for system in "${system_list[@]}"; do
    decode_system "$system" "$suffix" "$(_lang)" "$tuned_on" "${tests[@]}"
  done
}

_score() {
  local system test
  for system in "${system_list[@]}"; do
    for test in "${tests[@]}"; do
      score_system "$system" "$suffix" "$test" --features "$name" --train "$snr" --test test --by "$ICEFALL_EXT_SCORE_BY"
    done
  done
}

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
      for test in "${tests[@]}"; do decodes+=("exp/$system$suffix/decode_${test##*/}"); done
    done
  done
  steps/report.sh "$@" data/split exp "${decodes[@]}"
}
