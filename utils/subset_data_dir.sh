#!/usr/bin/env bash
# Take part of a data directory. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" subset-data-dir "$@"
