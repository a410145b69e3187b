#!/usr/bin/env bash
system_about="A network on filter banks, trained on tri1's alignments."
system_from=tri1
system_features=net-fbank
set -euo pipefail
train=$1 lang=$2 exp=$3 conf=$4 from=$5 from_train=$6

steps/align_si.sh "$from_train" "$lang" "$from" "${from}_ali"
steps/train_nnet.sh --settings "conf/networks.conf,$conf" "$train" "$lang" "${from}_ali" "$exp"
