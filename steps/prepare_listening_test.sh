#!/usr/bin/env bash
# Write a closed-set listening test. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" prepare-listening-test "$@"
