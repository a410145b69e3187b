#!/usr/bin/env bash
# Recognise without estimating fMLLR transforms, and score. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" decode-si "$@"
