#!/usr/bin/env bash
# Choose Gabor filters with the feature-finding network. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" select-gabor-filters "$@"
