#!/usr/bin/env bash
# Write speakers' sums for Kaldi. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" compute-cmvn-stats "$@"
