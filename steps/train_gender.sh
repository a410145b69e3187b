#!/usr/bin/env bash
# Train gender-dependent models. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-gender "$@"
