#!/usr/bin/env bash
# Serve a listening test to one listener's browser. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" listen "$@"
