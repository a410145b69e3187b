#!/usr/bin/env bash
# Recognise and score with a recogniser built elsewhere. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" decode-outside "$@"
