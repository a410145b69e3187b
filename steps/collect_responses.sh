#!/usr/bin/env bash
# Write a listening test's trials and print its progress. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" collect-responses "$@"
