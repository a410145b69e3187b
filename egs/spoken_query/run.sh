#!/usr/bin/env bash
# Spoken queries (Beun 1995): recognise the phones of a word, and find it among 10,500 terms.
# Each talker of the English Consistent Confusion Corpus is tested with models of the other three.
# Without --corpus it downloads the corpus, and without --lexicon CMUdict.
systems=baseline,skip,gender,mono,tri1,tri2,tri3 # to train and score, of {baseline,skip,gender,mono,tri1,tri2,tri3,trigender,best,ctc,lfmmi,pretrained}
methods=trigram,dp,learned,graph                 # of retrieval, of {trigram,dp,learned,graph}
lexicon=                                         # a file in CMUdict's form
terms=10500                                      # size of the index
labels=                                          # a CTM file of phones to start from, in place of model-labelled ones
speeds=0.9,1,1.1                                 # at which all but the paper's systems hear their training data
leaves=500                                       # most tied states of the triphone systems
gaussians=2000                                   # most Gaussians of the triphone systems

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
phones=true
. steps/phones.sh
# shellcheck source=egs/spoken_query/local/folds.sh
. "$conf/../local/folds.sh"

if stage 0 "Fetch and check the corpus"; then
  if [[ -z $corpus ]]; then
    corpus=download/english_ccc
    icefall-ext download-english-ccc "$corpus"
  fi
  if [[ -z $lexicon ]]; then
    lexicon=download/cmudict/cmudict.dict
    icefall-ext download-cmudict download/cmudict
  fi
  icefall-ext check-english-ccc "$corpus" data
fi

if stage 1 "Write the manifest, the terms and a fold for each talker"; then
  icefall-ext prepare-english-ccc --terms "$terms" "$corpus" "$lexicon" data
  icefall-ext make-folds --split loso data data/split
  utils/perturb_data_dir_speed.sh "$speeds" data/all data/all_speeds
fi

if stage 2 "Compute MFCCs"; then
  configured mfcc steps/make_mfcc.sh data/all
  configured mfcc steps/make_mfcc.sh data/all_speeds
  in_folds deal
fi

if stage 3 "Make the lexicon with each topology, and the index"; then
  configured lang utils/prepare_lang.sh data/local/dict "" data/tmp data/lang
  configured lang utils/prepare_lang.sh --topology "$conf/skip.topology" data/local/dict "" data/tmp data/lang_skip
  utils/make_index.sh data/local/terms.txt data/local/lexicon.txt data/index
fi

if stage 4 "Train context-independent phones"; then
  in_folds context_free
fi

if stage 5 "Train triphones"; then
  in_folds triphones
fi

if stage 6 "Train gender-dependent models and networks"; then
  in_folds further
fi

if stage 7 "Tune on held-out talkers, recognise phones, and search the index"; then
  in_folds search
fi

if stage 8 "Score and report"; then
  for system in "${system_list[@]}"; do
    for talker in "${talkers[@]}"; do
      score_phones "$system" "_$talker" "data/$talker/test_$talker" --train train
      ranks+=("exp/${system}_$talker/retrieval")
    done
  done
  icefall-ext report-queries "${merging[@]}" data exp "${phone_decodes[@]}" "${ranks[@]}"
  steps/report.sh --additions exp/sections data exp "${phone_decodes[@]}"
fi
