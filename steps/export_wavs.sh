#!/usr/bin/env bash
# Write a data directory's stimuli as WAV files. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" export-wavs "$@"
