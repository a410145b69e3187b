#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "Misperceptions: does a machine mishear a word in noise as most listeners do?"
about "Each talker of the English Consistent Confusion Corpus is tested after training on the other three."
about "Without --corpus it downloads the corpus, and without --lexicon CMUdict."
option systems list tri2 "Train and score these systems."
option training some:said,heard said,heard "Label the training stimuli with the word said, or with the listeners' commonest answer."
option features code default "Use these front ends. 'default' is each system's usual one."
option lexicon path "" "Read this lexicon in CMUdict's form."
option stimuli int 0 "Test this many stimuli, in equal shares by talker. 0 tests all."
option leaves int 500 "Give the triphone systems at most this many tied states."
option gaussians int 3000 "Give the triphone systems at most this many Gaussians."
parse_options "$@"

grid source='data/all[_{part}]' pool='data/{features}/all[_{part}]' sets='data/{features}/{fold}/{part}' \
  exp='exp/{system}[_{features}]_{training}_{fold}' train='{training}'
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system best,ctc,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Fetch and check the corpus"; then
  [[ -n $corpus ]] || icefall-ext download-english-ccc download/english_ccc
  [[ -n $lexicon ]] || icefall-ext download-cmudict download/cmudict
  icefall-ext check-misperceptions "${corpus:-download/english_ccc}" data
fi

if stage 1 "Write the manifests, the vocabulary and a fold for each talker"; then
  icefall-ext prepare-misperceptions --stimuli "$stimuli" "${corpus:-download/english_ccc}" \
    "${lexicon:-download/cmudict/cmudict.dict}" data
fi

if stage 2 "Add each word's channel to its masker's, and compute features"; then
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each features steps/make_feats.sh --settings {conf} --channel sum {front_end} {data}
  for_each subsets utils/subset_data_dir.sh --like {like} {source} {data}
fi

if stage 3 "Make the lexicon, and the index of the vocabulary"; then
  utils/prepare_lang.sh --settings conf/lang.conf data/local/dict "" data/tmp data/lang
  utils/make_index.sh data/local/words.txt data/local/dict/lexicon.txt data/index
fi

if stage 4 "Train monophones on the words said, and on the words heard"; then
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
fi

if stage 5 "Train triphones"; then
  for_each tri1 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri1 steps/train_deltas.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri2 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri2 steps/train_lda_mllt.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
fi

if stage 6 "Train networks, and the systems of local/systems/"; then
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if stage 7 "Score every word of the vocabulary for each stimulus"; then
  for_each tests icefall-ext decode-misperceptions --settings {conf} data/index {train} {lang} {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --channel sum --vocabulary data/local/words.txt \
    {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score against the words said, compare with the listeners, and report"; then
  for_each scored steps/score.sh {labels} --by noise {test} {exp}/graph {decode}
  for_all scored icefall-ext report-misperceptions data data/index exp {decode}
  for_all scored steps/report.sh --additions exp/sections data exp {decode}
fi
