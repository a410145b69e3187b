#!/usr/bin/env bash
# Train whole-word models by a schedule. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-words "$@"
