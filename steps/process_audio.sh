#!/usr/bin/env bash
# Pass audio through your own function or command. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" process-audio "$@"
