#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "The Consonant Challenge 2008: 24 consonants between vowels, in quiet and in six noises."
about "Without --corpus or --download it runs on a synthetic stand-in."
option systems list baseline,mono,tri1 "Train and score these systems."
option training some:clean,multi clean "Train in quiet, or also in maskers made from the training speech and dev's noise."
option sets some:test,dev test "Score these sets."
option channels int 1 "Read the mixtures (1), or the files with noise and speech apart (2)."
option table path "" "Take the files' sets and labels from this table, where their names do not give them."
option cut bool true "Cut noisy tokens to their offsets, as the baselines have no model of noise."
option features code default "Use these front ends: names, file.py:function, programs or folders. 'default' is each system's own."
option process code "" "Pass all audio through this file.py:function or command, or take it from this folder."
option mixtures int 24 "Give the baselines this many Gaussians per state."
option leaves int 600 "Give the triphone systems at most this many tied states."
option gaussians int 6000 "Give the triphone systems at most this many Gaussians."
option listeners path "" "Compare with the listeners' trials, votes or confusions in these files."
option perceptual bool false "Also train on half of the listeners' answers."
parse_options "$@"

corpus_dir=${corpus:-data/standin}
if [[ -z $corpus ]] && { $download || [[ -d $work_dir/download/challenge ]]; }; then corpus_dir=download/challenge; fi
multi=false
[[ $training != *multi* ]] || multi=true
grid source='data/{part}' pool='data/{features}/{part}' sets='' exp='exp/{system}[_{features}][_{training}]' \
  train='train[_{training}]' training=clean features=htk-mfcc tests="$sets"
system baseline lang=data/lang_baseline "The Challenge's own baseline: 30 monophones on HTK's MFCCs."
system ratemap features=ratemap lang=data/lang_baseline "The Challenge's second baseline, on auditory ratemaps."
system gender from=baseline lang=data/lang_baseline "The baseline, with Gaussians for each gender."
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system trigender from=tri1 "The triphones of tri1, with Gaussians for each gender."
system best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Fetch and check the corpus"; then
  if [[ -z $corpus && $corpus_dir == data/standin ]]; then
    icefall-ext synthesise-consonant-challenge "$corpus_dir"
  elif [[ -z $corpus ]]; then
    icefall-ext download-consonant-challenge --channels "$channels" "$corpus_dir"
  fi
  icefall-ext check-consonant-challenge --channels "$channels" --table "$table" "$corpus_dir" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-consonant-challenge --cut "$cut" "$corpus_dir" data
fi

if stage 2 "Add noise for --training multi, and compute HTK's MFCCs and any other features"; then
  if $multi; then
    icefall-ext mix-consonant-challenge --settings conf/multi.conf data/train data/dev data/train_multi
  fi
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each mixtures steps/process_audio.sh --process {process} --channel sum {source} {data}
  for_each features steps/make_feats.sh --settings {conf} --channel sum {front_end} {data}
fi

if stage 3 "Make the lexicons and the closed set"; then
  utils/prepare_lang.sh data/local/dict "" data/tmp data/lang
  utils/make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang
  utils/prepare_lang.sh data/local/dict_baseline "" data/tmp data/lang_baseline
  utils/make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang_baseline
fi

if stage 4 "Train the baselines' 30 monophones, and ours, from a flat start"; then
  for_each baseline steps/train_words.sh --settings {conf} --gaussians-per-state "$mixtures" --cmvn utterance \
    steps/baseline.schedule {train} {lang} {exp}
  for_each ratemap steps/train_words.sh --settings {conf} --gaussians-per-state "$mixtures" --delta-windows "" \
    steps/baseline.schedule {train} {lang} {exp}
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
fi

if stage 5 "Train triphones"; then
  for_each tri1 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri1 steps/train_deltas.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri2 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri2 steps/train_lda_mllt.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri3 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri3 steps/train_sat.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
fi

if stage 6 "Train gender-dependent models, networks, and the systems of local/systems/"; then
  for_each gender,trigender steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each gender,trigender steps/train_gender.sh --settings {conf} {train} {lang} {from}_ali {exp}
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  icefall-ext split-listeners --listeners "$listeners" data/panels
  for_each models icefall-ext train-perceptual --settings conf/perceptual.conf {labels} \
    data/panels/trials.tsv {train} {lang} {exp} {tests}
fi

if stage 7 "Choose each token's consonant"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --channel sum --train {train} {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score, analyse and report"; then
  for_each scored steps/score.sh {labels} {test} {exp}/graph {decode}
  icefall-ext measure-spectra data/train exp/spectra
  ! $perceptual || listeners=data/panels/trials.tsv
  for_all scored steps/report.sh --settings conf/analysis.conf --spectra exp/spectra --phones data/local/phones.ctm \
    --listeners "$listeners" --perceptual "$perceptual" data exp {decode}
fi
