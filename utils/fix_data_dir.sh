#!/usr/bin/env bash
# Sort a data directory and drop incomplete utterances. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" fix-data-dir "$@"
