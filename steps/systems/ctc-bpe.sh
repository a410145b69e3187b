#!/usr/bin/env bash
system_about="A network trained with CTC on subwords."
system_features=net-fbank
set -euo pipefail
train=$1 lang=$2 exp=$3 conf=$4

utils/respell_lang.sh --units bpe "$train" "$lang" "$exp/lang"
steps/train_ctc.sh --settings "conf/networks.conf,$conf" "$train" "$exp/lang" "$exp"
