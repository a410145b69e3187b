#!/usr/bin/env bash
# The Consonant Challenge 2008: 24 consonants between vowels, in quiet and in six noises.
# Without --corpus or --download it runs on a synthetic stand-in.
systems=baseline,mono,tri1 # to train and score, of {baseline,ratemap,gender,mono,tri1,tri2,tri3,trigender,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
sets="test"                # to score, of {test,dev}
channels=1                 # 1 for the mixtures, 2 for the files with noise and speech apart
table=                     # the files' sets and labels, where they cannot be found
cut=true                   # cut noisy tokens to their offsets; the baselines have no model of noise
mixtures=24                # Gaussians per state of the baselines
leaves=600                 # most tied states of the triphone systems
gaussians=6000             # most Gaussians of the triphone systems

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
. steps/listeners.sh
IFS=, read -ra parts <<<"$sets"

if stage 0 "Fetch and check the corpus"; then
  if [[ -z $corpus ]] && { $download || [[ -d download/challenge ]]; }; then
    corpus=download/challenge
    icefall-ext download-consonant-challenge --channels "$channels" "$corpus"
  elif [[ -z $corpus ]]; then
    corpus=data/standin
    icefall-ext synthesise-consonant-challenge "$corpus"
  fi
  icefall-ext check-consonant-challenge --channels "$channels" ${table:+--table "$table"} "$corpus" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-consonant-challenge --cut "$cut" "$corpus" data
fi

if stage 2 "Compute HTK's MFCCs, and ratemaps"; then
  for part in train "${parts[@]}"; do
    add_features htk-mfcc "data/$part" --channel sum
    if wants ratemap; then add_features ratemap "data/$part" --channel sum; fi
    own_features "data/$part" --channel sum
  done
fi

if stage 3 "Make the lexicons and the closed set"; then
  closed_set_langs "" _baseline
fi

if stage 4 "Train the baselines' 30 monophones, and ours, from a flat start"; then
  train_baseline data/htk-mfcc/train data/lang_baseline "" --gaussians-per-state "$mixtures" --cmvn utterance
  if wants ratemap; then
    steps/train_words.sh --gaussians-per-state "$mixtures" --delta-windows "" \
      steps/baseline.schedule data/ratemap/train data/lang_baseline exp/ratemap
  fi
  train_monophones data/htk-mfcc/train data/lang ""
fi

if stage 5 "Train triphones"; then
  train_triphones data/htk-mfcc/train data/lang ""
fi

if wants gender trigender && stage 6 "Train gender-dependent models: of the baseline, and of the triphones"; then
  if wants gender; then climb baseline gender data/htk-mfcc/train data/lang_baseline "" steps/train_gender.sh; fi
  if wants trigender; then climb tri1 trigender data/htk-mfcc/train data/lang "" steps/train_gender.sh; fi
fi

if wants_network && stage 6 "Train networks"; then
  train_networks data/htk-mfcc/train data/lang ""
fi

features_of() { if [[ $1 == ratemap ]]; then echo data/ratemap; else echo data/htk-mfcc; fi; }

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  split_listeners
  for system in "${system_list[@]}"; do
    folder=$(features_of "$system")
    train_perceptual "$system" "" "$folder/train" "${parts[*]/#/$folder/}"
  done
fi

if stage 7 "Choose each token's consonant"; then
  for system in "${system_list[@]}"; do
    decode_system "$system" "" "$(lang_of "$system")" "" "${parts[@]/#/$(features_of "$system")/}"
  done
fi

if stage 8 "Score, analyse and report"; then
  for system in "${system_list[@]}"; do
    for part in "${parts[@]}"; do
      score_system "$system" "" "data/$part"
    done
  done
  prepare_analysis data/train data/local/phones.ctm
  steps/report.sh "${analysis[@]}" data exp "${decodes[@]}"
fi
