#!/usr/bin/env bash
# Train triphones. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-deltas "$@"
