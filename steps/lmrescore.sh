#!/usr/bin/env bash
# Decode again with another grammar. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" lmrescore "$@"
