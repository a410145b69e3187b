#!/usr/bin/env bash
# Copy a lang directory, with an ARPA model. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" build-const-arpa-lm "$@"
