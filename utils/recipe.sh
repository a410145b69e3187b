# shellcheck shell=bash
# Every run.sh sources this after path.sh. docs/changing_a_recipe.md describes its functions.
set -euo pipefail
declare corpus download dry_run work_dir stage stop_stage force nj cmd seed engine systems
recipe=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
_script=$recipe/${0##*/} _declared=() _headings=() _current='' _reviewed=false _idle='' _end=$'\036'
unset ICEFALL_EXT_RECIPE ICEFALL_EXT_JOURNAL ICEFALL_EXT_DRY_RUN

if [[ $(<"$_script") == *$'\n. steps/ladder.sh'* ]]; then
  echo "error: an earlier release wrote $_script. Write it anew with icefall-ext init, as CHANGELOG.md says." >&2
  exit 1
fi

# These only collect their words, for Python to read.
_declare() { _declared+=("$@" "$_end"); }
about() { _declare about "$@"; }         # TEXT
option() { _declare option "$@"; }       # NAME TYPE DEFAULT HELP
grid() { _declare grid "$@"; }           # KEY=VALUE...
system() { _declare system "$@"; }       # NAMES [KEY=VALUE...] [TEXT]
front_end() { _declare front_end "$@"; } # NAMES OPTION...

_ask_python() {
  _code=$("$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe "$1" "$_script" "${_declared[@]}") || exit
  eval "$_code"
}

# parse_options ARGUMENT...: set each option's variable.
parse_options() { _declare arguments "$@" && _ask_python parse; }

# make_plan: plan the run, move into the work directory and hold it, and check the stages before --stage.
make_plan() {
  local _name _words
  for _name in $(compgen -v); do
    [[ $_name == [[:lower:]]* ]] || continue
    _words="${_name}[@]"
    _declare variable "$_name" "${!_words}"
  done
  _ask_python plan
  train_cmd=run.pl decode_cmd=run.pl
  # shellcheck source=/dev/null
  [[ ! -f $recipe/cmd.sh ]] || . "$recipe/cmd.sh"
  export ICEFALL_EXT_RECIPE ICEFALL_EXT_DRY_RUN=$dry_run ICEFALL_EXT_CORPUS=$corpus ICEFALL_EXT_NJ=$nj
  export ICEFALL_EXT_SEED=$seed ICEFALL_EXT_ENGINE=$engine ICEFALL_EXT_FORCE=$force ICEFALL_EXT_CMD=${cmd:-$train_cmd}
  if $dry_run; then _start_dry_run; else _start_run; fi
}

_start_run() {
  mkdir -p -- "$work_dir/exp/.stages"
  exec 9>>"$work_dir/exp/.lock"
  coproc _checker { exec "$ICEFALL_EXT_ROOT/utils/icefall-ext" recipe serve 9>&-; } && disown
  _ask_python open
  cd -- "$work_dir"
  trap '_finish $?' EXIT
  [[ $engine != k2 ]] || icefall-ext check-k2
}

# stage NUMBER TITLE: whether to enter the block.
stage() {
  (($1 >= stage && $1 <= stop_stage)) || return 1
  $dry_run && echo "# Stage $1: ${2:-}" && return
  if [[ $1 != "$_current" ]]; then
    _end_stage
    (($1 == 0)) || _remember_options
    export ICEFALL_EXT_JOURNAL=$work_dir/exp/.stages/$1.partial ICEFALL_EXT_CMD=${cmd:-$train_cmd}
    (($1 != 7)) || ICEFALL_EXT_CMD=${cmd:-$decode_cmd}
    printf '%s\0' "${_headings[$1]:-}" "$_end" >"$ICEFALL_EXT_JOURNAL"
    _current=$1
  fi
  echo "Stage $1: ${2:-}"
  (($1 != 8)) || _review true
}

# for_each ROWS COMMAND...: run the command for each of these rows of the plan, side by side.
for_each() { _loop for_each "$@"; }

# for_all ROWS COMMAND...: run the command once, with its placeholders repeated for each row.
for_all() { _loop for_all "$@"; }

_loop() {
  [[ -z $_current ]] || printf '%s\0' . "$@" "$_end" >>"$ICEFALL_EXT_JOURNAL"
  [[ " $_idle " == *" ${2:-} "* ]] || _check "$@" || command icefall-ext recipe "$@"
}

# _check WORD...: succeed if the checker finds nothing to do. A subshell cannot reach it.
# make_plan wraps a function that tries this around each of our programs that run.sh names.
_check() {
  [[ $BASHPID == "$$" && -n ${_checker:-} ]] || return 1
  { env -0 && printf '%s\0' "$_end" "$PWD" "$@" "$_end"; } >&"${_checker[1]}"
  read -r -d '' -u "${_checker[0]}" _code && eval "$_code"
}

# wants SYSTEM: whether --systems names it.
wants() { [[ ,$systems, == *,$1,* ]]; }

_end_stage() { [[ -z $_current ]] || mv -- "$ICEFALL_EXT_JOURNAL" "${ICEFALL_EXT_JOURNAL%.partial}"; }

_remember_options() {
  [[ ! -f $work_dir/exp/.settings.proposed ]] || mv -- "$work_dir/exp/"{.settings.proposed,settings.json}
}

_finish() {
  [[ $1 == 0 && -z $(jobs -p) ]] || return 0 # A signal leaves the status at 0, and a job behind.
  _end_stage
  _remember_options
  _review false
}

# _review IS_SCORING: remove stale scores and name unread conf files, once, and before any results.
_review() {
  $_reviewed || _check review "$1" || command icefall-ext recipe review "$1"
  _reviewed=true
}

# In a dry run our steps print themselves, and bash asks _is_harmless before every other command.
_start_dry_run() {
  cd -- "$ICEFALL_EXT_ROOT"
  [[ ! -d $work_dir/steps ]] || cd -- "$work_dir"
  exec 7>&1
  set -o noclobber
  shopt -s extdebug
  trap '_is_harmless || ! :' DEBUG # This status skips a command, and does not end the script.
}

_is_harmless() {
  # shellcheck disable=SC2016
  local bare=$BASH_COMMAND enclosed='"[^"]*"|'\''[^'\'']*'\''|\$?\([^()]*\)' program
  [[ ${BASH_SOURCE[1]} != "${BASH_SOURCE[0]}" && $bare != '[['* && $bare != '(('* ]] || return 0
  while [[ $bare =~ $enclosed ]]; do bare=${bare/"${BASH_REMATCH[0]}"/_}; done
  while [[ $bare =~ ^[[:alnum:]_]+(\[[^]]*\])?\+?=[^\ ]*\ * ]]; do bare=${bare#"${BASH_REMATCH[0]}"}; done
  program=${bare%% *}
  [[ ! $program =~ ^\$([a-z_]+)$ ]] || program=${!BASH_REMATCH[1]:-} # as in: if $phones
  if [[ $bare != *'>'* && ! $program =~ ^(exec|command|builtin|kill)$ ]]; then
    [[ -n $program && ! $program =~ ^(icefall-ext|(steps|utils)/[a-z0-9_]+\.sh)$ ]] || return 0
    [[ ! $(type -t -- "$program") =~ builtin|keyword|function ]] || return 0
  fi
  printf '%s\n' "$BASH_COMMAND" >&7
  return 1
}
