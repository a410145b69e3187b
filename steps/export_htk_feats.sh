#!/usr/bin/env bash
# Write HTK feature files. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" export-htk-feats "$@"
