#!/usr/bin/env bash
# AURORA 2: connected digits in noise, trained on clean and on multi-condition speech.
# Without --corpus it runs on a synthetic stand-in.
systems=baseline,mono,tri1 # to train and score, of {baseline,complex,mono,tri1,tri2,tri3,gabor,gabor-direct,denoised,combined,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
training=clean,multi       # training sets, of {clean,multi}
leaves=300                 # most tied states of the triphone systems
gaussians=1500             # most Gaussians of the triphone systems
filters=                   # a table of Gabor filters, in place of ours
tandem=                    # the folder of a tandem network, in place of training one

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
IFS=, read -ra modes <<<"$training"
parts=("${modes[@]/#/train_}" test)
job_variables+=(parts)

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

compute_features() {
  for part in "${parts[@]}"; do
    utils/copy_data_dir.sh "data/$part" "data/$1/$part"
    configured "$1" "steps/make_$1.sh" "data/$1/$part"
  done
}
if stage 2 "Compute features: WI007 for whole words, MFCCs for phones"; then
  # shellcheck disable=SC2046
  side_by_side compute_features $(wants baseline complex && echo wi007) $(wants_ladder && echo mfcc)
  for part in "${parts[@]}"; do own_features "data/$part"; done
  if trains_tandem && [[ $training != *multi* ]]; then add_features gabor data/train_multi; fi
fi

if stage 3 "Make the lexicons and grammars"; then
  if wants baseline complex || wants_thesis; then
    utils/prepare_lang.sh --position-dependent-phones false "$conf/words" "" data/tmp data/lang_words
    utils/make_grammar.sh --fst "$conf/words/grammar.txt" data/lang_words
  fi
  if wants_ladder || wants_network || trains_tandem; then
    utils/prepare_lang.sh "$conf/phones" "" data/tmp data/lang_phones
    utils/make_grammar.sh --loop true data/lang_phones
  fi
fi

train_flat() {
  for system in baseline complex; do
    wants "$system" || continue
    steps/train_words.sh --delta-windows 3,2 "$conf/$system.schedule" \
      "data/wi007/train_$1" data/lang_words "exp/${system}_$1"
  done
  train_monophones "data/mfcc/train_$1" data/lang_phones "_$1"
}
if stage 4 "Train whole words and monophones from a flat start"; then
  side_by_side train_flat "${modes[@]}"
fi

train_tied() { train_triphones "data/mfcc/train_$1" data/lang_phones "_$1"; }
if stage 5 "Train triphones"; then
  side_by_side train_tied "${modes[@]}"
fi

train_robust() { train_thesis "$conf/baseline.schedule" "data/train_$1" data/lang_words "_$1" ""; }
if wants_thesis && stage 6 "Train the thesis's systems. The tandem network hears the multi-condition set"; then
  if trains_tandem; then
    label_phones data/train_multi data/lang_phones ""
    train_tandem data/train_multi "" ""
  fi
  side_by_side train_robust "${modes[@]}"
fi

train_neural() { train_networks "data/mfcc/train_$1" data/lang_phones "_$1"; }
if wants_network && stage 6 "Train networks"; then
  side_by_side train_neural "${modes[@]}"
fi

decode() {
  for system in "${system_list[@]}"; do
    if [[ $system =~ ^(baseline|complex)$ ]] || is_thesis "$system"; then
      decode_system "$system" "_$1" data/lang_words "" data/wi007/test
    else
      decode_system "$system" "_$1" data/lang_phones "data/mfcc/train_$1" data/mfcc/test
    fi
  done
}
if stage 7 "Compile the graphs and decode"; then
  side_by_side decode "${modes[@]}"
fi

score() { for system in "${system_list[@]}"; do score_system "$system" "_$1" data/test; done; }
if stage 8 "Score and report"; then
  side_by_side score "${modes[@]}"
  for system in "${system_list[@]}"; do
    for mode in "${modes[@]}"; do scored+=("exp/${system}_$mode/decode_test"); done
  done
  compare_streams "${scored[@]}"
  steps/report.sh "${compared[@]}" data exp "${scored[@]}"
fi
