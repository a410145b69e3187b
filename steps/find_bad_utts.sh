#!/usr/bin/env bash
# List the transcripts that do not match their audio. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" find-bad-utts "$@"
