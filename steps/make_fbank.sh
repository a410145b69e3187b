#!/usr/bin/env bash
# Compute Kaldi's filter bank. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" make-fbank "$@"
