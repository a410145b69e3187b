#!/usr/bin/env bash
# Turn features back into WAV files. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" resynthesise "$@"
