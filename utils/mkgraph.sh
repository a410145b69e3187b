#!/usr/bin/env bash
# Compile a decoding graph. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" mkgraph "$@"
