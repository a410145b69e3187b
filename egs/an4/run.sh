#!/usr/bin/env bash
# AN4: letters, digits and dates, from monophones to speaker-adapted triphones.
# Without --corpus it downloads the corpus.
systems=mono,tri1,tri2 # to train and score, of {mono,tri1,tri2,tri3,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
leaves=1800            # most tied states of the triphone systems
gaussians=9000         # most Gaussians of the triphone systems
oracle=false           # also try Kaldi's 33 weight settings on the test set, into oracle/
phones=false           # also recognise and score phones

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
. steps/phones.sh

if stage 0 "Fetch and check the corpus"; then
  if [[ -z $corpus ]]; then
    corpus=download/an4
    icefall-ext download-an4 "$corpus"
  fi
  icefall-ext check-an4 "$corpus" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-an4 "$corpus" data
fi

if stage 2 "Compute MFCCs"; then
  for part in train test; do
    steps/make_mfcc.sh --config "$conf/mfcc.conf" "data/$part"
    own_features "data/$part"
  done
fi

if stage 3 "Make the lexicon and the flat unigram grammar"; then
  utils/prepare_lang.sh data/local/dict "<UNK>" data/local/lang data/lang
  utils/make_grammar.sh --arpa data/local/lm.arpa data/lang
fi

if stage 4 "Train monophones from a flat start"; then
  train_monophones data/train data/lang ""
fi

if stage 5 "Train triphones: on deltas, on LDA and MLLT, and speaker-adapted"; then
  train_triphones data/train data/lang ""
fi

if wants_network && stage 6 "Train networks"; then
  train_networks data/train data/lang ""
fi

if stage 7 "Compile the graphs, tune the weights on held-out speakers, and decode"; then
  phone_text "" data/lang data/train data/test
  for system in "${system_list[@]}"; do
    decode_system "$system" "" data/lang data/train data/test
    decode_phones "$system" "" data/lang data/train data/test
  done
fi

if stage 8 "Score and report"; then
  for system in "${system_list[@]}"; do
    score_system "$system" "" data/test
    score_phones "$system" "" data/test
  done
  report_phones data
  steps/report.sh "${phone_section[@]}" data exp "${decodes[@]}" "${phone_decodes[@]}"
fi
