#!/usr/bin/env bash
# Align transcripts. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" align-si "$@"
