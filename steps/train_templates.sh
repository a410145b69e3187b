#!/usr/bin/env bash
# Make word templates of phoneme similarities. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-templates "$@"
