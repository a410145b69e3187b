#!/usr/bin/env bash
# Copy a lang directory and add an ARPA model. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" format-lm "$@"
