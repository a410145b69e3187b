#!/usr/bin/env bash
# Train a tandem network on phone labels. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-tandem "$@"
