#!/usr/bin/env bash
# Print the best of some %WER lines. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" best-wer "$@"
