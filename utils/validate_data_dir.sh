#!/usr/bin/env bash
# Report a data directory's problems. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" validate-data-dir "$@"
