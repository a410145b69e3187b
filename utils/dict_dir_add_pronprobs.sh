#!/usr/bin/env bash
# Weight a lexicon's pronunciations. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" dict-dir-add-pronprobs "$@"
