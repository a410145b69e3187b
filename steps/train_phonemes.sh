#!/usr/bin/env bash
# Train the models that give phoneme similarities. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-phonemes "$@"
