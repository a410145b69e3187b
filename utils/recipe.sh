# shellcheck shell=bash
# Every run.sh sources this after its options and path.sh. It reads the command line, sets each
# option's variable and $conf, and moves into the work directory, which it holds until the end.
set -euo pipefail
# shellcheck disable=SC2034
declare corpus download work_dir stage stop_stage force nj cmd seed engine systems

_script=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)/${0##*/}
# shellcheck disable=SC2034
conf=${_script%/*}/conf
_code=$("$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe locate "$_script" "$@")
eval "$_code"
mkdir -p -- "$work_dir/exp"
exec 9>>"$work_dir/exp/.lock"
_code=$("$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe open "$_script" "$@")
eval "$_code"
cd -- "$work_dir"
export ICEFALL_EXT_NJ=$nj ICEFALL_EXT_CMD=$cmd ICEFALL_EXT_SEED=$seed ICEFALL_EXT_ENGINE=$engine
export ICEFALL_EXT_FORCE=$force

_remember_options() {
  [[ ! -f exp/.settings.proposed ]] || mv exp/.settings.proposed exp/settings.json
}
trap '(($? != 0)) || _remember_options' EXIT

# stage NUMBER TITLE: whether to enter the block. Before --stage, its steps only check their outputs.
stage() {
  (($1 <= stop_stage)) || return 1
  if (($1 < stage)); then
    export ICEFALL_EXT_CHECKED_STAGE="$1 ($2)"
  else
    unset ICEFALL_EXT_CHECKED_STAGE
    (($1 == 0)) || _remember_options
    echo "Stage $1: $2"
  fi
}

# wants SYSTEM...: whether --systems names any of these.
wants() {
  local name
  for name; do
    [[ ,$systems, != *,$name,* ]] || return 0
  done
  return 1
}

# score_and_report TEST SUFFIX...: for the models exp/SYSTEM$SUFFIX of all --systems.
score_and_report() {
  local test=$1 names system suffix decodes=()
  shift
  IFS=, read -ra names <<<"$systems"
  for system in "${names[@]}"; do
    for suffix; do
      decodes+=("exp/$system$suffix/decode_${test##*/}")
      steps/score.sh "$test" "exp/$system$suffix/graph" "exp/$system$suffix/decode_${test##*/}"
    done
  done
  steps/report.sh data exp "${decodes[@]}"
}

[[ $engine != k2 ]] || icefall-ext check-k2
