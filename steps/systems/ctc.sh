#!/usr/bin/env bash
system_about="A network trained with CTC on the lexicon's phones."
system_features=net-fbank
set -euo pipefail
train=$1 lang=$2 exp=$3 conf=$4

steps/train_ctc.sh --settings "conf/networks.conf,$conf" "$train" "$lang" "$exp"
