# shellcheck shell=bash
# Source this to use the checkout from any directory. It puts utils/, and so icefall-ext, on PATH.
# To use an environment of your own instead of the checkout's, set ICEFALL_EXT_PYTHON.
ICEFALL_EXT_ROOT=$(CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
export ICEFALL_EXT_ROOT
export PATH="$ICEFALL_EXT_ROOT/utils:$PATH"
