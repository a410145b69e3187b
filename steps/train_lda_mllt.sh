#!/usr/bin/env bash
# Train triphones with LDA and MLLT. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-lda-mllt "$@"
