#!/usr/bin/env bash
# Install one of the checkout's environments, with pinned versions and without root.
# usage: local/setup.sh [default|neural|pretrained|dev|k2]      Recipes and tests call this when they need it.
set -euo pipefail
root=$(CDPATH='' cd -P -- "$(dirname -- "$0")/.." && pwd)
# shellcheck source=local/environment.sh
. "$root/local/environment.sh"
name=${1:-default}
if [[ ! $name =~ ^(default|neural|pretrained|dev|k2)$ ]]; then
  echo "usage: local/setup.sh [default|neural|pretrained|dev|k2]" >&2
  exit 1
fi
is_installed "$name" && exit 0
python=$(base_python "$name")

# Two first runs at once take turns. The lock outlives Python, as the shell holds the descriptor.
exec 8>"$venv.lock"
"$python" -c "import fcntl; fcntl.flock(8, fcntl.LOCK_EX)"
is_installed "$name" && exit 0

# Each level holds those before it. Whatever was installed moves to new pins together.
levels=(default neural pretrained dev)
[[ $name != k2 ]] || levels=(k2)
until [[ ${levels[-1]} == "$name" || -f $venv/installed-${levels[-1]} ]]; do unset 'levels[-1]'; done
name=${levels[-1]}

echo "Installing the $name environment into $venv (once)"
[[ $name == default || -f $venv/installed-neural ]] || echo "It has torch, which can take several GB."
trap 'echo "error: the installation failed; the cause is above. Run the command again to resume." >&2' ERR
cd "$root"
if [[ ! -x $venv/bin/python || $(cat "$venv/made-for" 2>/dev/null) != "$root" ]]; then
  "$python" -m venv --clear "$venv"
  echo "$root" >"$venv/made-for"
fi
install() { "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"; }
case $name in
  default) install -c local/pins.txt -e ".[cluster]" ;;
  neural | pretrained) install -c local/pins.txt -e ".[lhotse,cluster,$name]" ;;
  dev) install -c local/pins.txt -e ".[lhotse,cluster,pretrained,dev]" ;;
  k2)
    install --no-deps --require-hashes -r local/pins-k2-wheel.txt
    install -c local/pins-k2.txt -e ".[cluster,neural]" graphviz pytest hypothesis
    ;;
esac
"$venv/bin/python" -m compileall -q icefall_ext
for name in "${levels[@]}"; do echo "$root" >"$venv/installed-$name"; done
