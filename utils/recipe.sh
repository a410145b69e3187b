# shellcheck shell=bash
# Every run.sh sources this after its options and path.sh. It reads the command line, sets each
# option's variable and $conf, and moves into the work directory, which it holds until the end.
set -euo pipefail
declare corpus download work_dir stage stop_stage force nj cmd seed engine systems _options

_script=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)/${0##*/}
conf=${_script%/*}/conf
_code=$("$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe locate "$_script" "$@")
eval "$_code"
mkdir -p -- "$work_dir/exp"
exec 9>>"$work_dir/exp/.lock"
_code=$("$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe open "$_script" "$@")
eval "$_code"
IFS=, read -ra system_list <<<"$systems"
train_cmd=run.pl decode_cmd=run.pl
# shellcheck source=/dev/null
[[ ! -f ${_script%/*}/cmd.sh ]] || . "${_script%/*}/cmd.sh"
cd -- "$work_dir"
export ICEFALL_EXT_NJ=$nj ICEFALL_EXT_SEED=$seed ICEFALL_EXT_ENGINE=$engine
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
    export ICEFALL_EXT_CMD=${cmd:-$train_cmd}
    (($1 != 7)) || ICEFALL_EXT_CMD=${cmd:-$decode_cmd}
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

# as_jobs FUNCTION ITEM...: call the function for each item, side by side through the executor.
# It sees the recipe's options and functions, and the variables named in $job_variables.
job_variables=(conf system_list)
as_jobs() {
  local item
  if (($# <= 2)) || [[ -n ${ICEFALL_EXT_CHECKED_STAGE:-} ]]; then
    for item in "${@:2}"; do "$1" "$item"; done
  else
    # shellcheck disable=SC2086
    icefall-ext run-jobs "set -euo pipefail; $(declare -p $_options "${job_variables[@]}" && declare -f)
      $1 \"\$1\"" "${@:2}"
  fi
}

# side_by_side FUNCTION ITEM...: for a few large jobs. On a cluster, each in turn gets all workers.
side_by_side() {
  local item
  if [[ ${ICEFALL_EXT_CMD:-run.pl} == *run.pl* ]]; then
    as_jobs "$@"
  else
    for item in "${@:2}"; do "$1" "$item"; done
  fi
}

[[ $engine != k2 ]] || icefall-ext check-k2
