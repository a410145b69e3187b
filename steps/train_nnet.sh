#!/usr/bin/env bash
# Train a network on alignments. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-nnet "$@"
