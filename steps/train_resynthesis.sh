#!/usr/bin/env bash
# Learn the map from features to spectral envelopes. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-resynthesis "$@"
