#!/usr/bin/env bash
# Write L.pt and HLG.pt. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" export-icefall "$@"
