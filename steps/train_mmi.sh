#!/usr/bin/env bash
# Train a model further by boosted MMI. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" train-mmi "$@"
