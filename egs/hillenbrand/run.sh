#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "Hillenbrand's vowels: which of 12 is in /hVd/, beside the 20 listeners who heard the same tokens."
about "Without --corpus it downloads the corpus."
option systems list mono,tri1,tri2 "Train and score these systems."
option features code mfcc "Use these front ends: names, files in conf/features/, or file.py:function."
option snrs list clean "Test at these SNRs in dB, or on clean speech."
option training some:matched,crossed,clean,multi matched "Train at each test SNR, each for all, on clean speech, or on all SNRs."
option noise path:icra1,white,bump,speech-shaped,modulated,talker,babble speech-shaped \
  "Add these maskers: icra1, white, bump, speech-shaped, modulated, talker, babble, or a file or folder."
option snr_rule one:speech,file,overlap,p56 speech "Measure the SNR in this way."
option process code "" "Pass the stimuli through this file.py:function or command."
option leaves int 200 "Give the triphone systems at most this many tied states."
option gaussians int 1500 "Give the triphone systems at most this many Gaussians."
option listeners path "" "Compare with the trials or votes in these files, in place of the corpus's votes."
option perceptual bool false "Also train on half of the listeners' answers."
parse_options "$@"

system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system vts,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Fetch and check the corpus"; then
  [[ -n $corpus ]] || icefall-ext download-hillenbrand download/hillenbrand
  icefall-ext check-hillenbrand "${corpus:-download/hillenbrand}" data
  icefall-ext check-listeners --listeners "$listeners" data
fi
[[ -n $listeners || ! -f data/votes.tsv ]] || listeners=data/votes.tsv

if stage 1 "Write the manifests: talkers whose number divides by 3 are the test set"; then
  icefall-ext prepare-hillenbrand "${corpus:-download/hillenbrand}" data
  icefall-ext make-folds --split given data data/split
fi

if stage 2 "Add any noise, apart for training and test, and compute features"; then
  for_each first_fold utils/combine_data.sh --union true data/split/pool data/split/{fold}/train data/split/{fold}/test
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each mixtures steps/add_noise.sh --settings conf/noise.conf --noise {noise} --noise-name {noise_name} --snrs {snr} \
    --snr-rule "$snr_rule" --process {process} --rate {rate} --train-data {train} --part {part} {source} {data}
  for_each features steps/make_feats.sh --settings {conf} {front_end} {data}
  for_each subsets utils/subset_data_dir.sh --like {like} {source} {data}
  for_each unions utils/combine_data.sh {data} {sources}
fi

if stage 3 "Make the lexicon and the closed set"; then
  utils/prepare_lang.sh data/local/dict "" data/tmp data/lang
  utils/make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang
fi

if stage 4 "Train monophones from a flat start"; then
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

if stage 6 "Train networks, and the systems of local/systems/"; then
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  icefall-ext split-listeners --listeners "$listeners" data/panels
  for_each models icefall-ext train-perceptual --settings conf/perceptual.conf {labels} \
    data/panels/trials.tsv {train} {lang} {exp} {tests}
fi

if stage 7 "Compile the graphs and decode"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --train {train} {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score, analyse and report"; then
  for_each scored steps/score.sh {labels} {test} {exp}/graph {decode}
  for_each stimuli icefall-ext measure-spectra {data} exp/spectra
  ! $perceptual || listeners=data/panels/trials.tsv
  for_all scored steps/report.sh --settings conf/analysis.conf --spectra exp/spectra --phones data/local/phones.ctm \
    --listeners "$listeners" --perceptual "$perceptual" data/split exp {decode}
fi
