#!/usr/bin/env bash
# Write an HTK model. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" export-htk "$@"
