#!/usr/bin/env bash
# Write noisy copies of a data directory. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" add-noise "$@"
