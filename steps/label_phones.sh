#!/usr/bin/env bash
# Train monophones on a data directory, and write its phones with their times to <exp>/phones.ctm.
set -euo pipefail
if (($# != 4)); then
  echo "usage: steps/label_phones.sh <data> <lang> <copy of data, for the MFCCs> <exp>" >&2
  exit 1
fi
data=$1 lang=$2 copy=$3 exp=$4

utils/copy_data_dir.sh "$data" "$copy"
steps/make_mfcc.sh --settings conf/mfcc.conf "$copy"
steps/train_mono.sh --settings conf/mono.conf "$copy" "$lang" "$exp"
steps/align_si.sh "$copy" "$lang" "$exp" "$exp"
steps/get_train_ctm.sh --textgrids false "$copy" "$lang" "$exp"
