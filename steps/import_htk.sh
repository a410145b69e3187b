#!/usr/bin/env bash
# Read an HTK model. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" import-htk "$@"
