#!/usr/bin/env bash
# Choose the weights of phone recognition. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" tune-phones "$@"
