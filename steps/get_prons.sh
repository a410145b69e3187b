#!/usr/bin/env bash
# Count each word's pronunciations. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" get-prons "$@"
