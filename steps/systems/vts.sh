#!/usr/bin/env bash
system_about="Monophones that adapt to each utterance's noise and channel (VTS)."
system_features=mfcc-c0
system_tuned=false
set -euo pipefail
train=$1 lang=$2 exp=$3 conf=$4

steps/train_mono.sh --settings "conf/mono.conf,$conf" "$train" "$lang" "${exp}_plain"
steps/train_vts.sh --settings conf/train_vts.conf "$train" "${exp}_plain" "$exp"
