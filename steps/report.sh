#!/usr/bin/env bash
# Write and print a run's results. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" report "$@"
