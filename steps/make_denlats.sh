#!/usr/bin/env bash
# Make the unigram grammar of MMI's denominator. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" make-denlats "$@"
