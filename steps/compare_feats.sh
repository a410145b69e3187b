#!/usr/bin/env bash
# Print how close two sets of features are. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" compare-feats "$@"
