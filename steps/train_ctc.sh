#!/usr/bin/env bash
# Train a network with CTC. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-ctc "$@"
