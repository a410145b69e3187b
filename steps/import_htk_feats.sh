#!/usr/bin/env bash
# Read HTK feature files. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" import-htk-feats "$@"
