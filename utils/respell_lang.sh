#!/usr/bin/env bash
# Put words or subwords in place of phones. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" respell-lang "$@"
