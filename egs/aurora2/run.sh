#!/usr/bin/env bash
# AURORA 2: connected digits in noise, trained on clean and on multi-condition speech.
# Without --corpus it runs on a synthetic stand-in.
systems=baseline,mono,tri1 # to train and score, of {baseline,complex,mono,tri1,tri2,tri3}
training=clean,multi       # training sets, of {clean,multi}
leaves=300                 # most tied states of the triphone systems
gaussians=3000             # most Gaussians of the triphone systems

# shellcheck source=path.sh
. "$(dirname -- "$0")/path.sh"
# shellcheck source=utils/recipe.sh
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"
# shellcheck source=steps/ladder.sh
. steps/ladder.sh
IFS=, read -ra modes <<<"$training"

if stage 0 "Check the corpus"; then
  if [[ -z $corpus ]]; then
    corpus=data/standin
    icefall-ext synthesise-aurora2 --download "$download" "$corpus"
  fi
  icefall-ext check-aurora2 "$corpus" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-aurora2 "$corpus" data
fi

if stage 2 "Compute features: WI007 for whole words, MFCCs for phones"; then
  for part in "${modes[@]/#/train_}" test; do
    if wants baseline complex; then
      utils/copy_data_dir.sh "data/$part" "data/wi007/$part"
      steps/make_wi007.sh "data/wi007/$part"
    fi
    if wants_ladder; then
      utils/copy_data_dir.sh "data/$part" "data/mfcc/$part"
      steps/make_mfcc.sh --config "$conf/mfcc.conf" "data/mfcc/$part"
    fi
  done
fi

if stage 3 "Make the lexicons and grammars"; then
  if wants baseline complex; then
    utils/prepare_lang.sh --position-dependent-phones false "$conf/words" "" data/tmp data/lang_words
    utils/make_grammar.sh --fst "$conf/words/grammar.txt" data/lang_words
  fi
  if wants_ladder; then
    utils/prepare_lang.sh "$conf/phones" "" data/tmp data/lang_phones
    utils/make_grammar.sh --loop true data/lang_phones
  fi
fi

if stage 4 "Train whole words and monophones from a flat start"; then
  for mode in "${modes[@]}"; do
    for system in baseline complex; do
      wants "$system" || continue
      steps/train_words.sh --delta-windows 3,2 "$conf/$system.schedule" \
        "data/wi007/train_$mode" data/lang_words "exp/${system}_$mode"
    done
    train_monophones "data/mfcc/train_$mode" data/lang_phones "_$mode"
  done
fi

if stage 5 "Train triphones"; then
  for mode in "${modes[@]}"; do
    train_triphones "data/mfcc/train_$mode" data/lang_phones "_$mode"
  done
fi

if stage 7 "Compile the graphs and decode"; then
  for system in "${system_list[@]}"; do
    for mode in "${modes[@]}"; do
      case $system in
        baseline | complex) decode_system "$system" "_$mode" data/lang_words "" data/wi007/test ;;
        *) decode_system "$system" "_$mode" data/lang_phones "data/mfcc/train_$mode" data/mfcc/test ;;
      esac
    done
  done
fi

if stage 8 "Score and report"; then
  for system in "${system_list[@]}"; do
    for mode in "${modes[@]}"; do
      score_system "$system" "_$mode" data/test
    done
  done
  steps/report.sh data exp "${decodes[@]}"
fi
