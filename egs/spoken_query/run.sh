#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "Spoken queries (Beun 1995): recognise the phones of a word, and find it among 10,500 terms."
about "Each talker of the English Consistent Confusion Corpus is tested with models of the other three."
about "Without --corpus it downloads the corpus, and without --lexicon CMUdict."
option systems list baseline,skip,gender,mono,tri1,tri2,tri3 "Train and score these systems."
option methods some:trigram,dp,learned,graph trigram,dp,learned,graph "Search the index by these methods."
option lexicon path "" "Read this lexicon in CMUdict's form."
option terms int 10500 "Put this many terms into the index."
option labels path "" "Start the paper's systems from this CTM file of phones, in place of model-labelled ones."
option speeds text 0.9,1,1.1 "Train all but the paper's systems on copies at these speeds."
option leaves int 500 "Give the triphone systems at most this many tied states."
option gaussians int 2000 "Give the triphone systems at most this many Gaussians."
option tune bool true "Tune on held-out talkers. With false, use default weights and leave out the method learned."
parse_options "$@"

grid source='data/all[_{part}]' pool='data[/{features}]/all[_{part}]' sets='data[/{features}]/{fold}/{part}_{fold}' \
  exp='exp/{system}_{fold}' decode='decode_phones_{test}' train=speeds phones=true
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system labels helper=true from=mono train=train given="$labels"
system baseline from=labels train=train "The paper's context-independent phones, with its topology II."
system skip from=labels train=train lang=data/lang_skip "The same with its topology I, whose states may be skipped."
system gender from=baseline train=train "The baseline, with Gaussians for each gender."
system trigender from=tri1 "The triphones of tri1, with Gaussians for each gender."
system best,ctc,lfmmi,pretrained script='steps/systems/{system}.sh'
$tune || methods=${methods/learned,/} methods=${methods/,learned/}
segments=${labels:-'{from}/phones.ctm'}
make_plan

if stage 0 "Fetch and check the corpus"; then
  [[ -n $corpus ]] || icefall-ext download-english-ccc download/english_ccc
  [[ -n $lexicon ]] || icefall-ext download-cmudict download/cmudict
  icefall-ext check-english-ccc "${corpus:-download/english_ccc}" data
fi

if stage 1 "Write the manifest, the terms and a fold for each talker"; then
  icefall-ext prepare-english-ccc --terms "$terms" "${corpus:-download/english_ccc}" "${lexicon:-download/cmudict/cmudict.dict}" data
  icefall-ext make-folds --split loso data data/split
  utils/perturb_data_dir_speed.sh "$speeds" data/all data/all_speeds
fi

if stage 2 "Compute MFCCs, and any other features"; then
  steps/make_mfcc.sh --settings conf/mfcc.conf data/all
  steps/make_mfcc.sh --settings conf/mfcc.conf data/all_speeds
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each features steps/make_feats.sh --settings {conf} {front_end} {data}
  for_each subsets utils/subset_data_dir.sh --like {like} {source} {data}
fi

if stage 3 "Make the lexicon with each topology, and the index"; then
  utils/prepare_lang.sh --settings conf/lang.conf data/local/dict "" data/tmp data/lang
  utils/prepare_lang.sh --settings conf/lang.conf --topology conf/skip.topology data/local/dict "" data/tmp data/lang_skip
  utils/make_index.sh data/local/terms.txt data/local/lexicon.txt data/index
fi

if stage 4 "Train context-independent phones"; then
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
  for_each labels local/label_some_words.sh {train} {lang} {from} data/{fold}/labelled {exp}
  for_each baseline,skip steps/train_words.sh --settings {conf} --init-segments "$segments" \
    steps/baseline.schedule {train} {lang} {exp}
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

if stage 7 "Tune on held-out talkers, recognise phones, and search the index"; then
  for_each phone_models steps/get_phone_text.sh {mono.train} {mono.lang} {mono.exp} {train_phones}
  for_each phone_tests steps/get_phone_text.sh {mono.test} {mono.lang} {mono.exp} {test_phones}
  for_each phone_models utils/make_phone_graph.sh {train_phones} {lang} {exp} {exp}/graph_phones
  for_each phone_models utils/make_phone_graph.sh --order 0 {train_phones} {lang} {exp} {exp}/graph_phones_loop
  for_each phone_models steps/tune_phones.sh --tune "$tune" --settings conf/tuning_phones.conf --decoding {conf} \
    {train} {train_phones} {lang} {exp} {exp}/tuning_phones
  for_each phone_tests steps/decode.sh --settings {conf} --skip-scoring --weights {exp}/tuning_phones \
    {exp}/graph_phones {test} {phone_decode}
  for_each phone_tests steps/decode.sh --settings {conf} --skip-scoring --weights {exp}/tuning_phones/loop \
    {exp}/graph_phones_loop {test} {phone_decode}_loop
  for_each phone_tests steps/retrieve.sh --settings conf/retrieve.conf --system {system} --methods "$methods" --train {train} \
    data/index {test} {exp} {exp}/retrieval
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --vocabulary data/local/terms.txt \
    {recogniser} {lang} {test} {decode}
  for_each outside icefall-ext rank-terms --system {system} {test} {decode} {exp}/retrieval
fi

if stage 8 "Score and report"; then
  for_each phone_tests steps/score.sh {labels} --unit phone {test_phones} {exp}/graph_phones {phone_decode}
  for_each phone_tests steps/score.sh {labels} --unit phone {test_phones} {exp}/graph_phones_loop {phone_decode}_loop
  for_each outside steps/score.sh {labels} {test} {exp}/graph {decode}
  for_each own steps/score.sh {labels} {test} {exp}/graph {decode}
  [[ ! -f conf/merge.txt ]] || merge=conf/merge.txt
  for_all planned icefall-ext report-queries --merge "${merge:-}" data exp {phone_decode} {exp}/retrieval
  for_all scored steps/report.sh --additions exp/sections data exp {decode}
fi
