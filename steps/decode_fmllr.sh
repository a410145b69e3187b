#!/usr/bin/env bash
# Recognise with speaker adaptation, and score. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" decode-fmllr "$@"
