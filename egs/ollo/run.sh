#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "OLLO: the middle phoneme of 150 logatomes in noise, with the outer phonemes known."
about "Without --corpus it runs on a synthetic stand-in."
option systems list baseline,mono,tri1 "Train and score these systems."
option preset text none "Use a publication's set-up: thesis3, thesis3_set_d, thesis4, meyer2010 or meyer2010_sd."
option split one:set_v,set_d,set_s,normal,si,sd,loso set_v "Split the corpus in this way."
option test_speakers text "" "Test the speakers with these numbers, in place of the split's. With loso, run these folds."
option features code mfcc "Use these front ends: names, files in conf/features/, or file.py:function."
option snrs list -10,0,clean "Test at these SNRs in dB, or on clean speech."
option training some:matched,crossed,clean,multi matched "Train at each test SNR, each for all, on clean speech, or on all SNRs."
option noise path:icra1,white,bump,speech-shaped,modulated,talker,babble icra1 \
  "Add these maskers: icra1, white, bump, speech-shaped, modulated, talker, babble, or a file or folder."
option snr_rule one:speech,file,overlap,p56 speech "Measure the SNR in this way."
option process code "" "Pass the stimuli through this file.py:function or command."
option mixtures int 8 "Give the baseline and the robust systems this many Gaussians per state."
option leaves int 600 "Give the triphone systems at most this many tied states."
option gaussians int 6000 "Give the triphone systems at most this many Gaussians."
option filters path "" "Use this table of Gabor filters in place of ours."
option tandem path "" "Use the tandem network in this folder in place of training one."
option labels bool true "Write every token's phones with their times."
option listeners path "" "Compare with the listeners' trials, votes or confusions in these files."
option perceptual bool false "Also train on half of the listeners' answers."
parse_options "$@"

words=(--gaussians-per-state "$mixtures" steps/baseline.schedule)
front_end gabor,combined --filter-set "$filters"
system baseline lang=data/lang_baseline "The publications' baseline: phoneme models for each outer phoneme."
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system tandem helper=true features=gabor given="$tandem"
system gabor from=tandem features=gabor lang=data/lang_baseline "Gabor features through a tandem network (Meyer 2009)."
system gabor-direct features=gabor lang=data/lang_baseline "Gabor features without a network."
system denoised features=denoised lang=data/lang_baseline "Denoised cepstra, with MMI training."
system combined from=tandem features=combined lang=data/lang_baseline "The tandem features and the denoised cepstra together."
system vts,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Check the corpus"; then
  [[ -n $corpus ]] || icefall-ext synthesise-ollo --download "$download" data/standin
  icefall-ext check-ollo --settings conf/corpus.conf "${corpus:-data/standin}" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests and the split"; then
  icefall-ext prepare-ollo "${corpus:-data/standin}" data
  icefall-ext split-ollo --split "$split" --test-speakers "$test_speakers" data/all data/split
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

if stage 3 "Make the lexicons and closed sets"; then
  for variety in "" _baseline _variants; do
    utils/prepare_lang.sh "data/local/dict$variety" "" data/tmp "data/lang$variety"
    utils/make_grammar.sh --closed-sets data/local/closed_sets.tsv "data/lang$variety"
  done
fi

if stage 4 "Train the models per outer phoneme, and pooled monophones"; then
  for_each baseline steps/train_words.sh --settings {conf} "${words[@]}" {train} {lang} {exp}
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
  for_each tandem steps/label_phones.sh data/split/{fold}/train {lang} data/targets_{fold} exp/targets_{fold}
  for_each tandem steps/train_tandem.sh --settings {conf} {train} exp/targets_{fold}/phones.ctm {exp}
  for_each gabor,combined steps/train_words.sh --settings {conf} --tandem {from} "${words[@]}" {train} {lang} {exp}
  for_each gabor-direct steps/train_words.sh --settings {conf} "${words[@]}" {train} {lang} {exp}
  for_each denoised steps/train_words.sh --settings {conf} "${words[@]}" {train} {lang} {exp}_ml
  for_each denoised steps/train_mmi.sh --settings conf/mmi.conf {train} {lang} {exp}_ml {exp}
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if $labels && stage 6 "Label the phones: as the corpus does, or by alignment with short and long vowels"; then
  utils/copy_data_dir.sh data/all data/labelled
  steps/make_feats.sh data/labelled
  steps/train_mono.sh data/labelled data/lang exp/labels
  steps/align_si.sh data/labelled data/lang_variants exp/labels exp/labels_ali
  steps/get_train_ctm.sh --textgrids false --prefer data/local/phones.ctm data/labelled data/lang exp/labels_ali
fi

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  icefall-ext split-listeners --listeners "$listeners" data/panels
  for_each models icefall-ext train-perceptual --settings conf/perceptual.conf {labels} \
    data/panels/trials.tsv {train} {lang} {exp} {tests}
fi

if stage 7 "Choose each token's middle phoneme from its closed set"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --train {train} {recogniser} {lang} {test} {decode}
fi

if stage 8 "Score, analyse and report"; then
  for_each scored steps/score.sh {labels} --by kind,style,dialect {test} {exp}/graph {decode}
  for_each stimuli icefall-ext measure-spectra {data} exp/spectra
  if wants gabor && wants denoised; then
    additions=exp/oracle
    for_all tests:denoised icefall-ext compare-errors --settings conf/oracle.conf --quiet exp/oracle "{decode} {gabor.decode}"
  fi
  if $labels; then ctm=exp/labels_ali/phones.ctm; else ctm=data/local/phones.ctm; fi
  ! $perceptual || listeners=data/panels/trials.tsv
  for_all scored steps/report.sh --settings conf/analysis.conf --preset "$preset" --spectra exp/spectra --phones "$ctm" \
    --listeners "$listeners" --perceptual "$perceptual" --additions "${additions:-}" data/split exp {decode}
  [[ $split != loso || -n $test_speakers ]] || icefall-ext choose-ollo-speakers data/all exp/trials.tsv exp
fi
