#!/usr/bin/env bash
# The paper started from labelled sentences, a fifteenth of its data. Here monophones label as much.
set -euo pipefail
train=$1 lang=$2 mono=$3 subset=$4 exp=$5

utils/subset_data_dir.sh "$train" $(($(wc -l <"$train/feats.scp") / 15 + 1)) "$subset"
steps/align_si.sh "$subset" "$lang" "$mono" "$exp"
steps/get_train_ctm.sh --textgrids false "$subset" "$lang" "$exp"
