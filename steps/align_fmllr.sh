#!/usr/bin/env bash
# Align transcripts with speaker adaptation. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" align-fmllr "$@"
