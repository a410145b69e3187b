#!/usr/bin/env bash
# Compile a graph for recognising phones. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" make-phone-graph "$@"
