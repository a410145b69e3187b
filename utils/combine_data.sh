#!/usr/bin/env bash
# Join data directories. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" combine-data "$@"
