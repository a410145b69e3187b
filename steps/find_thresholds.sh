#!/usr/bin/env bash
# Train and test around a speech reception threshold. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" find-thresholds "$@"
