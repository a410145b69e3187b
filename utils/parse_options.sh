# shellcheck shell=bash
# Kaldi's scripts source this. Each leading "--some-name value" sets $some_name, which must exist,
# and is shifted away. "--config FILE" sources FILE first, so the other options win over it.

_stop_parsing() {
  echo "error: $0: $*" >&2
  exit 1
}

_previous=
for _word in "$@"; do
  if [[ $_previous == --config && -n $_word ]]; then
    [[ -r $_word ]] || _stop_parsing "cannot read the file $_word of --config."
    # shellcheck source=/dev/null
    . "$_word"
  fi
  _previous=$_word
done

while [[ ${1:-} == --* || ${1:-} == -h ]]; do
  if [[ $1 == --help || $1 == -h ]]; then
    printf '%b\n' "${help_message:-$0 has no help text.}" >&2
    exit 0
  fi
  _name=${1#--}
  _name=${_name//-/_}
  [[ $1 != *=* ]] || _stop_parsing "write $1 as ${1%%=*} ${1#*=}."
  if [[ $_name != config ]]; then
    [[ $_name =~ ^[A-Za-z_][A-Za-z0-9_]*$ && -n ${!_name+set} ]] ||
      _stop_parsing "there is no option $1."
  fi
  (($# > 1)) || _stop_parsing "$1 needs a value."
  if [[ ${!_name:-} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then
    _stop_parsing "$1 takes true or false, not '$2'."
  fi
  printf -v "$_name" %s "$2"
  shift 2
done

[[ -n ${cmd-run.pl} ]] || _stop_parsing "--cmd is empty. Is train_cmd or decode_cmd missing from cmd.sh?"
unset -f _stop_parsing
unset _previous _word _name
