#!/usr/bin/env bash
# Compute AURORA 2's cepstra. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" make-wi007 "$@"
