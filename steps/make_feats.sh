#!/usr/bin/env bash
# Compute the features of any front end. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" make-feats "$@"
