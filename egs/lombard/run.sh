#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "Lombard speech: 21 confusable words, trained in the normal style and tested in both."
about "--corpus is your folder of words with its table, or AN4, whose words get a simulated Lombard style."
about "Without --corpus, or --download for AN4, it runs on a synthetic stand-in."
option systems list hmm1,baseline,msm,rc,tc,rctc "Train and score these systems."
option rasta bool false "Filter the features of the paper's six systems with RASTA."
option mean_removal bool false "Remove each token's mean from the features of the paper's six systems."
option mel_scale bool false "Warp the LPC cepstra of msm, rc, tc and rctc to the mel scale."
option targets text g,j "Plot the phoneme targets of these words."
option table path "" "Read this table of the corpus, if it is not the only one in its folder."
option channel text "" "Take this channel of audio with several: a number from 0, or sum."
option rate int 0 "Convert all audio to this rate in Hz."
option an4_speakers one:balanced,spare,all balanced "Take these speakers of AN4. The balanced are 24 women and 24 men."
option leaves int 200 "Give the triphone systems at most this many tied states."
option gaussians int 1000 "Give the triphone systems at most this many Gaussians."
parse_options "$@"

audio=(--channel "$channel")
((rate == 0)) || audio+=(--sample-frequency "$rate" --resample true)
# The paper's variations of its two front ends, and their names in the results.
plp=bark-plp pole=0 cmvn=none plp_label=plp lpcc_label=lpcc
if $mel_scale; then lpcc_label=mel-lpcc; fi
if $rasta; then plp=rasta-plp pole=0.94 plp_label=rasta-plp lpcc_label=rasta-$lpcc_label; fi
if $mean_removal; then cmvn=utterance plp_label+=-cmn lpcc_label+=-cmn; fi

grid source=data/all pool='data/{features}/all' sets='data/{features}/{fold}/{part}' exp='exp/{system}_{fold}' \
  folds=a,b training=normal
front_end plp --front-end "$plp"
front_end lpcc --rasta-pole "$pole" --mel-scale "$mel_scale" --sample-frequency 8000 --resample true
system hmm1 features=plp label="$plp_label" lang=data/lang_words "The paper's HMM-1: discrete HMMs on static PLP cepstra."
system baseline features=plp label="$plp_label" lang=data/lang_words "The paper's HMM-3: the same with two regressions."
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system phonemes helper=true from=mono features=lpcc
system msm from=phonemes features=lpcc label="$lpcc_label" "The Model Speech Method: templates of phoneme similarities."
system rc from=phonemes features=lpcc label="$lpcc_label" "Region Count: the numbers of regions of high similarity."
system tc from=phonemes features=lpcc label="$lpcc_label" "Target Congruence: the match of those regions with a word's targets."
system rctc from=phonemes features=lpcc label="$lpcc_label" "Region Count and Target Congruence together."
system nnet from=tri1 features=net-fbank "A network on filter banks, trained on tri1's alignments."
system best from=nnet features=net-fbank label=fbank "That network, fused with tri1."
make_plan

if stage 0 "Find, make or cut the words, and check them"; then
  words=${corpus:-data/standin}
  if [[ -z $corpus ]] && { $download || [[ -d download/an4 ]]; }; then
    words=download/an4
    icefall-ext download-an4 "$words"
  elif [[ -z $corpus ]]; then
    icefall-ext synthesise-lombard "$words"
  fi
  lexicons=("$words"{,/*}/etc/an4.dic)
  if [[ -f ${lexicons[0]} || -f ${lexicons[1]} ]]; then
    local/an4_words.sh "$an4_speakers" "$words" data/an4_words
    words=data/an4_words
  fi
  icefall-ext check-lombard --table "$table" --channel "$channel" --rate "$rate" "$words" data
fi

if stage 1 "Split the speakers into two teams"; then
  icefall-ext prepare-lombard data
fi

if stage 2 "Compute PLP and LPC cepstra, and MFCCs"; then
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each features steps/make_feats.sh --settings {conf} "${audio[@]}" {front_end} {data}
  for_each subsets utils/subset_data_dir.sh --like {like} {source} {data}
fi

if stage 3 "Make the lexicons of phones and of whole words, and the closed set"; then
  utils/prepare_lang.sh data/local/dict "" data/tmp data/lang
  utils/make_grammar.sh --closed-set data/local/words.txt data/lang
  utils/prepare_lang.sh data/local/dict_words "" data/tmp data/lang_words
  utils/make_grammar.sh --closed-set data/local/words.txt data/lang_words
fi

if stage 4 "Train discrete HMMs and monophones on each team's normal speech"; then
  for_each hmm1,baseline steps/train_discrete.sh --settings {conf} --cmvn "$cmvn" {train} {lang} {exp}
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
fi

if stage 5 "Train triphones"; then
  for_each tri1 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri1 steps/train_deltas.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri2 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri2 steps/train_lda_mllt.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
fi

if stage 6 "Train the recognisers of phoneme similarities, the network, and the systems of local/systems/"; then
  # The team's own monophones label the frames that its phoneme models learn from.
  for_each phonemes,nnet steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each phonemes steps/get_train_ctm.sh --textgrids false {from.train} {lang} {from}_ali
  for_each phonemes steps/train_phonemes.sh --settings {conf} --cmvn "$cmvn" {train} {from}_ali/phones.ctm {exp}
  for_each msm,rc,tc,rctc steps/train_templates.sh --settings {conf} --method {kind} {train} {from} {exp}
  for_each nnet steps/train_nnet.sh --settings conf/networks.conf,{conf} {train} {lang} {from}_ali {exp}
  for_each best steps/fuse_models.sh --settings {conf} {from} {tri1.exp} {exp}
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if stage 7 "Recognise the other team's words"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --channel "$channel" --train {train} {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score, analyse and report"; then
  for_each scored steps/score.sh {labels} {test} {exp}/graph {decode}
  if wants tc || wants rctc; then tokens=data/lpcc/a/test; fi
  for_all scored icefall-ext analyse-lombard --targets "$targets" --tokens "${tokens:-}" data exp/lombard {decode}
  for_all scored steps/report.sh --additions exp/lombard --phonetic-features data/local/vowel_classes.tsv data exp {decode}
fi
