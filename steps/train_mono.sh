#!/usr/bin/env bash
# Train monophones. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-mono "$@"
