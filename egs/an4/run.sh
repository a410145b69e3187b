#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "AN4: letters, digits and dates, from monophones to speaker-adapted triphones."
about "Without --corpus it downloads the corpus."
option systems list mono,tri1,tri2 "Train and score these systems."
option features code default "Use these front ends. 'default' is each system's usual one."
option process code "" "Pass all audio through this file.py:function or command."
option leaves int 1800 "Give the triphone systems at most this many tied states."
option gaussians int 9000 "Give the triphone systems at most this many Gaussians."
option tune bool true "Tune the decoder's weights on held-out speakers. With false, use the default ones."
option oracle bool false "Also try Kaldi's 33 weight settings on the test set, into oracle/."
option phones bool false "Also recognise and score phones."
parse_options "$@"

grid source='data/{part}' pool='data[/{features}]/{part}' sets='' exp='exp/{system}[_{features}]' phones="$phones"
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Fetch and check the corpus"; then
  [[ -n $corpus ]] || icefall-ext download-an4 download/an4
  icefall-ext check-an4 "${corpus:-download/an4}" data
fi

if stage 1 "Write the manifests"; then
  icefall-ext prepare-an4 "${corpus:-download/an4}" data
fi

if stage 2 "Compute MFCCs, and any other features"; then
  steps/make_mfcc.sh --settings conf/mfcc.conf data/train
  steps/make_mfcc.sh --settings conf/mfcc.conf data/test
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each mixtures steps/process_audio.sh --process {process} {source} {data}
  for_each features steps/make_feats.sh --settings {conf} {front_end} {data}
fi

if stage 3 "Make the lexicon and the flat unigram grammar"; then
  utils/prepare_lang.sh --settings conf/lang.conf data/local/dict "<UNK>" data/local/lang data/lang
  utils/make_grammar.sh --arpa data/local/lm.arpa data/lang
fi

if stage 4 "Train monophones from a flat start"; then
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

if stage 6 "Train networks, and the systems of local/systems/"; then
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if stage 7 "Compile the graphs, tune the weights on held-out speakers, and decode"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tuned steps/tune_weights.sh --tune "$tune" --settings conf/tuning.conf --decoding {conf} {train} {lang} {exp} {weights}
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring --weights {weights} --oracle "$oracle" \
    {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --train {train} {recogniser} {lang} {test} {decode}
fi

if $phones && stage 7 "With --phones, recognise phones with a bigram and with a free loop"; then
  for_each phone_models steps/get_phone_text.sh {mono.train} {mono.lang} {mono.exp} {train_phones}
  for_each phone_tests steps/get_phone_text.sh {mono.test} {mono.lang} {mono.exp} {test_phones}
  for_each phone_models utils/make_phone_graph.sh {train_phones} {lang} {exp} {exp}/graph_phones
  for_each phone_models utils/make_phone_graph.sh --order 0 {train_phones} {lang} {exp} {exp}/graph_phones_loop
  for_each phone_models steps/tune_phones.sh --tune "$tune" --settings conf/tuning_phones.conf \
    {train} {train_phones} {lang} {exp} {exp}/tuning_phones
  for_each phone_tests steps/decode.sh --skip-scoring --weights {exp}/tuning_phones \
    {exp}/graph_phones {test} {phone_decode}
  for_each phone_tests steps/decode.sh --skip-scoring --weights {exp}/tuning_phones/loop \
    {exp}/graph_phones_loop {test} {phone_decode}_loop
fi

if $phones && stage 8 "With --phones, score the phones"; then
  for_each phone_tests steps/score.sh {labels} --unit phone {test_phones} {exp}/graph_phones {phone_decode}
  for_each phone_tests steps/score.sh {labels} --unit phone {test_phones} {exp}/graph_phones_loop {phone_decode}_loop
  [[ ! -f conf/merge.txt ]] || merge=conf/merge.txt
  for_all phone_tests icefall-ext report-phones --merge "${merge:-}" data exp {phone_decode}
  additions=exp/sections
fi

if stage 8 "Score and report"; then
  for_each scored steps/score.sh {labels} {test} {exp}/graph {decode}
  for_all scored steps/report.sh --additions "${additions:-}" data exp {decode} {phone_decode}
fi
