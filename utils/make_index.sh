#!/usr/bin/env bash
# Make an index of terms. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" make-index "$@"
