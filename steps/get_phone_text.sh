#!/usr/bin/env bash
# Write transcripts as phones. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" get-phone-text "$@"
