#!/usr/bin/env bash
# Copy a data directory. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" copy-data-dir "$@"
