#!/usr/bin/env bash
# Find a test set's terms in an index. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" retrieve "$@"
