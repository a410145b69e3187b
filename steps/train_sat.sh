#!/usr/bin/env bash
# Train speaker-adapted triphones. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-sat "$@"
