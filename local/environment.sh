# shellcheck shell=bash
# The checkout's Python environments: default, which neural, pretrained and dev add to, and k2.
# The caller sets $root.
: "${root:?}"

venv_of() {
  if [[ $1 == k2 ]]; then venv=$root/.venv-k2; else venv=$root/.venv; fi
}

# An environment is installed if it was made here, from the present pins.
is_installed() {
  venv_of "$1"
  local mark=$venv/installed-$1 place file
  [[ -x $venv/bin/python && -f $mark ]] && IFS= read -r place <"$mark" || return 1
  [[ $place == "$root" ]] || return 1
  for file in "$root/pyproject.toml" "$root"/local/pins*.txt; do
    [[ ! $file -nt $mark ]] || return 1
  done
}

base_python() {
  local newest=14 candidate
  [[ $1 != k2 ]] || newest=11
  for candidate in python3 python3.{11,12,13,10,14}; do
    if "$candidate" -c "import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, $newest))" \
      2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "error: the $1 environment needs Python 3.10 to 3.$newest, and none is on PATH." >&2
  return 1
}
