#!/usr/bin/env bash
# Run a tier of the tests, installing what it needs. Further arguments go to pytest.
# usage: local/test.sh [quick|slow|k2|peers]
set -euo pipefail
cd -P -- "$(dirname -- "$0")/.."
tier=quick
if [[ ${1:-} =~ ^(quick|slow|k2|peers)$ ]]; then
  tier=$1
  shift
fi
local/setup.sh dev
case $tier in
  quick) exec .venv/bin/python -m pytest -m "not slow and not k2 and not peers" "$@" ;;
  k2)
    local/setup.sh k2
    exec .venv-k2/bin/python -m pytest -m k2 "$@"
    ;;
  *) exec .venv/bin/python -m pytest -m "$tier" "$@" ;;
esac
