#!/usr/bin/env bash
# Check a lang directory. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" validate-lang "$@"
