#!/usr/bin/env bash
# Write alignments as CTM and TextGrid. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" get-train-ctm "$@"
