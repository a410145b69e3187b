#!/usr/bin/env bash
# Score hypotheses. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" score "$@"
