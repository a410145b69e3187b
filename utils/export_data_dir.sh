#!/usr/bin/env bash
# Write a data directory for Kaldi or lhotse. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" export-data-dir "$@"
