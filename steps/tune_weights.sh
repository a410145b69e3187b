#!/usr/bin/env bash
# Choose the decoder's weights on held-out speakers. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" tune-weights "$@"
