#!/usr/bin/env bash
# Make a lang directory from a lexicon. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" prepare-lang "$@"
