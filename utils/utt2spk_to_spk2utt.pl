#!/usr/bin/env bash
# List each speaker's utterances. --help gives the arguments and options.
exec "$(dirname -- "$0")/icefall-ext" utt2spk-to-spk2utt "$@"
