#!/usr/bin/env bash
# Make a loop, closed set, grammar or n-gram model. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" make-grammar "$@"
