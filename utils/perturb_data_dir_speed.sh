#!/usr/bin/env bash
# Copy a data directory at other speeds. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" perturb-data-dir-speed "$@"
