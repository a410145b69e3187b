#!/usr/bin/env bash
# Make a GMM adapt to noise by a vector Taylor series. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-vts "$@"
