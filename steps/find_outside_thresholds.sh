#!/usr/bin/env bash
# Test an outside recogniser around its speech reception threshold. --help gives the arguments and options.
exec "$(dirname -- "$0")/../utils/icefall-ext" find-outside-thresholds "$@"
