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

# shellcheck source=path.sh
. "$(dirname -- "$0")/path.sh"
# shellcheck source=utils/recipe.sh
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
# shellcheck source=steps/ladder.sh
. steps/ladder.sh
phones=true
# shellcheck source=steps/phones.sh
. steps/phones.sh
job_variables+=(phones)

# in_folds FUNCTION: call it with each talker's name.
in_folds() {
  mapfile -t talkers <data/split/folds
  as_jobs "$1" "${talkers[@]}"
}

deal() {
  utils/subset_data_dir.sh --like "data/split/$1/test" data/all "data/$1/test_$1"
  utils/subset_data_dir.sh --like "data/split/$1/train" data/all "data/$1/train_$1"
  utils/subset_data_dir.sh --like "data/split/$1/train" data/all_speeds "data/$1/speeds_$1"
  network_features "data/$1/test_$1"
  network_features "data/$1/speeds_$1"
}

# The paper started from labelled sentences, a fifteenth of its data. The monophones label ours.
context_free() {
  local start=(--init-segments "${labels:-exp/labels_$1/phones.ctm}")
  train_monophones "data/$1/speeds_$1" data/lang "_$1"
  if [[ -z $labels ]] && wants baseline gender skip; then
    utils/subset_data_dir.sh "data/$1/train_$1" "$(labelled_words "$1")" "data/$1/labelled"
    steps/align_si.sh "data/$1/labelled" data/lang "exp/mono_$1" "exp/labels_$1"
    steps/get_train_ctm.sh --textgrids false "data/$1/labelled" data/lang "exp/labels_$1"
  fi
  train_baseline "data/$1/train_$1" data/lang "_$1" "${start[@]}"
  if wants skip; then
    configured skip steps/train_words.sh "${start[@]}" steps/baseline.schedule "data/$1/train_$1" data/lang_skip "exp/skip_$1"
  fi
}

labelled_words() { echo $(($(wc -l <"data/$1/train_$1/feats.scp") / 15 + 1)); }

triphones() { train_triphones "data/$1/speeds_$1" data/lang "_$1"; }

further() {
  if wants gender; then climb baseline gender "data/$1/train_$1" data/lang "_$1" steps/train_gender.sh; fi
  if wants trigender; then climb tri1 trigender "data/$1/speeds_$1" data/lang "_$1" steps/train_gender.sh; fi
  train_networks "data/$1/speeds_$1" data/lang "_$1"
}

search() {
  local system lang train test=data/$1/test_$1
  phone_text "_$1" data/lang "data/$1/"{train,speeds,test}"_$1"
  for system in "${system_list[@]}"; do
    lang=data/lang train=data/$1/speeds_$1
    [[ $system != skip ]] || lang=data/lang_skip
    [[ ! $system =~ ^(baseline|skip|gender)$ ]] || train=data/$1/train_$1
    decode_phones "$system" "_$1" "$lang" "$train" "$test"
    configured retrieve steps/retrieve.sh --methods "$methods" --train "$train" \
      data/index "$(features_for "$system" "$test")" "exp/${system}_$1" "exp/${system}_$1/retrieval"
  done
}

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
