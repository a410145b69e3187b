#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "AURORA 2: connected digits in noise, trained on clean and on multi-condition speech."
about "Without --corpus it runs on a synthetic stand-in."
option systems list baseline,mono,tri1 "Train and score these systems."
option training some:clean,multi clean,multi "Train on these sets."
option features code default "Use these front ends: names, file.py:function, programs or folders. 'default' is each system's own."
option process code "" "Pass all audio through this file.py:function or command, or take it from this folder."
option leaves int 300 "Give the triphone systems at most this many tied states."
option gaussians int 1500 "Give the triphone systems at most this many Gaussians."
option tune bool true "Tune the decoder's weights on held-out speakers. With false, use the default ones."
option filters path "" "Use this table of Gabor filters in place of ours."
option tandem path "" "Use the tandem network in this folder in place of training one."
parse_options "$@"

grid source='data/{part}' pool='data/{features}/{part}' sets='' exp='exp/{system}[_{features}]_{training}' \
  train='train_{training}' lang=data/lang_phones reference=baseline
front_end gabor,combined --filter-set "$filters"
words=(lang=data/lang_words tuned=false)
system baseline usual_features=wi007 "${words[@]}" "The corpus's own baseline: whole words, as HTK trains them."
system complex usual_features=wi007 "${words[@]}" "The complex back end: whole words with 20 Gaussians per state."
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system tandem helper=true features=gabor train=train_multi exp='exp/tandem[_{features}]' given="$tandem"
system gabor from=tandem features=gabor "${words[@]}" "Gabor features through a tandem network (Meyer 2009)."
system gabor-direct features=gabor "${words[@]}" "Gabor features without a network."
system denoised features=denoised "${words[@]}" "Denoised cepstra, with MMI training."
system combined from=tandem features=combined "${words[@]}" "The tandem features and the denoised cepstra together."
system vts features=mfcc "${words[@]}" "Whole words that adapt to each utterance's noise and channel (VTS)."
system best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Check the corpus"; then
  [[ -n $corpus ]] || icefall-ext synthesise-aurora2 --download "$download" data/standin
  icefall-ext check-aurora2 "${corpus:-data/standin}" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-aurora2 "${corpus:-data/standin}" data
fi

if stage 2 "Compute features: WI007 for whole words, MFCCs for phones"; then
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each mixtures steps/process_audio.sh --process {process} {source} {data}
  for_each features steps/make_feats.sh --settings {conf} {front_end} {data}
fi

if stage 3 "Make the lexicons and grammars"; then
  utils/prepare_lang.sh --position-dependent-phones false conf/words "" data/tmp data/lang_words
  utils/make_grammar.sh --fst conf/words/grammar.txt data/lang_words
  utils/prepare_lang.sh conf/phones "" data/tmp data/lang_phones
  utils/make_grammar.sh --loop true data/lang_phones
fi

if stage 4 "Train whole words and monophones from a flat start"; then
  for_each baseline steps/train_words.sh --settings {conf} --delta-windows 3,2 conf/baseline.schedule {train} {lang} {exp}
  for_each complex steps/train_words.sh --settings {conf} --delta-windows 3,2 conf/complex.schedule {train} {lang} {exp}
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
  for_each mono steps/find_bad_utts.sh {train} {lang} {exp}
fi

if stage 5 "Train triphones"; then
  for_each tri1 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri1 steps/train_deltas.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri2 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri2 steps/train_lda_mllt.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri3 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri3 steps/train_sat.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
fi

if stage 6 "Train the robust systems, networks, and the systems of local/systems/"; then
  for_each tandem steps/label_phones.sh data/train_multi {lang} data/targets exp/targets
  for_each tandem steps/train_tandem.sh --settings {conf} {train} exp/targets/phones.ctm {exp}
  for_each gabor,combined steps/train_words.sh --settings {conf} --tandem {from} conf/baseline.schedule {train} {lang} {exp}
  for_each gabor-direct steps/train_words.sh --settings {conf} conf/baseline.schedule {train} {lang} {exp}
  for_each denoised steps/train_words.sh --settings {conf} conf/baseline.schedule {train} {lang} {exp}_ml
  for_each denoised steps/train_mmi.sh --settings conf/mmi.conf {train} {lang} {exp}_ml {exp}
  for_each vts steps/train_words.sh --settings {conf} conf/baseline.schedule {train} {lang} {exp}_plain
  for_each vts steps/train_vts.sh --settings conf/train_vts.conf {train} {exp}_plain {exp}
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if stage 7 "Compile the graphs, tune the weights on held-out speakers, and decode"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tuned steps/tune_weights.sh --tune "$tune" --settings conf/tuning.conf --decoding {conf} {train} {lang} {exp} {weights}
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring --weights {weights} {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --train {train} {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score and report"; then
  for_each scored steps/score.sh {labels} {test} {exp}/graph {decode}
  if wants gabor && wants denoised; then
    additions=exp/oracle
    for_all tests:denoised icefall-ext compare-errors --settings conf/oracle.conf --quiet exp/oracle "{decode} {gabor.decode}"
  fi
  for_all scored icefall-ext report-improvement data exp {decode}
  for_all scored steps/report.sh --rank-snrs 0,5,10,15,20 --additions "${additions:-}" data exp {decode}
fi
