#!/usr/bin/env bash
# Recognise words by their templates, and score. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" decode-templates "$@"
