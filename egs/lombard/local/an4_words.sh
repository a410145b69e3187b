#!/usr/bin/env bash
# Cut the paper's words from AN4. The models trained here only find where words and their sounds lie.
set -euo pipefail
speakers=$1 an4=$2 words=$3 data=data/an4 exp=exp/an4

icefall-ext check-an4 "$an4" $data
icefall-ext prepare-an4 "$an4" $data
utils/combine_data.sh $data/all $data/train $data/test
steps/make_feats.sh --use-energy false $data/all
utils/prepare_lang.sh $data/local/dict "<UNK>" $data/tmp $data/lang
steps/train_mono.sh $data/all $data/lang $exp/mono
steps/align_si.sh $data/all $data/lang $exp/mono $exp/mono_ali
steps/train_deltas.sh 500 4000 $data/all $data/lang $exp/mono_ali $exp/tri1
steps/align_si.sh $data/all $data/lang $exp/tri1 $exp/tri1_ali
steps/get_train_ctm.sh --textgrids false $data/all $data/lang $exp/tri1_ali
icefall-ext cut-an4-words --settings conf/simulation.conf --speakers "$speakers" $data/all $exp/tri1_ali "$words"
