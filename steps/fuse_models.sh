#!/usr/bin/env bash
# Join a network with its GMM. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" fuse-models "$@"
