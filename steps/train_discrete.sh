#!/usr/bin/env bash
# Train HMMs with discrete densities. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-discrete "$@"
