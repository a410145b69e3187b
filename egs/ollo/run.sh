#!/usr/bin/env bash
# OLLO: the middle phoneme of 150 logatomes in noise, with the outer phonemes known.
# Without --corpus it runs on a synthetic stand-in.
systems=baseline,mono,tri1 # to train and score, of {baseline,mono,tri1,tri2,tri3,gabor,gabor-direct,denoised,combined,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
preset=none                # a publication's set-up: thesis3, thesis3_set_d, thesis4, meyer2010 or meyer2010_sd
split=set_v                # set_v, set_d, set_s, normal, si, sd or loso
test_speakers=             # numbers, in place of the split's; for loso, the folds to run
mixtures=8                 # Gaussians per state of the baseline
leaves=600                 # most tied states of the triphone systems
gaussians=6000             # most Gaussians of the triphone systems
filters=                   # a table of Gabor filters, in place of ours
tandem=                    # the folder of a tandem network, in place of training one
labels=true                # write every token's phones with their times
# Other defaults for the options of steps/grid.sh:
snrs=-10,0,clean
noise=icra1

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
. steps/grid.sh
. steps/listeners.sh

if stage 0 "Check the corpus"; then
  if [[ -z $corpus ]]; then
    corpus=data/standin
    icefall-ext synthesise-ollo --download "$download" "$corpus"
  fi
  configured corpus icefall-ext check-ollo "$corpus" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests and the split"; then
  icefall-ext prepare-ollo "$corpus" data
  icefall-ext split-ollo --split "$split" --test-speakers "$test_speakers" data/all data/split
fi

if stage 2 "Add the noise and compute features"; then
  grid_features
fi

if stage 3 "Make the lexicons and closed sets"; then
  closed_set_langs "" _baseline _variants
fi

if stage 4 "Train the models per outer phoneme, and pooled monophones"; then
  in_cells cell_monophones --gaussians-per-state "$mixtures"
fi

if stage 5 "Train pooled triphones"; then
  in_cells cell_triphones
fi

if wants_thesis && stage 6 "Train the thesis's systems per outer phoneme"; then
  grid_thesis --gaussians-per-state "$mixtures"
fi

if wants_network && stage 6 "Train networks"; then
  in_cells cell_networks
fi

if $labels && stage 6 "Label the phones: as the corpus does, or by alignment with short and long vowels"; then
  utils/copy_data_dir.sh data/all data/labelled
  steps/make_mfcc.sh data/labelled
  steps/train_mono.sh data/labelled data/lang exp/labels
  steps/align_si.sh data/labelled data/lang_variants exp/labels exp/labels_ali
  steps/get_train_ctm.sh --textgrids false --prefer data/local/phones.ctm data/labelled data/lang exp/labels_ali
fi

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  split_listeners
  in_cells cell_perceptual
fi

if stage 7 "Choose each token's middle phoneme from its closed set"; then
  in_cells cell_decode
fi

if stage 8 "Score, analyse and report"; then
  ctm=data/local/phones.ctm
  ! $labels || ctm=exp/labels_ali/phones.ctm
  prepare_analysis "$(grid_stimuli)" "$ctm"
  grid_report kind,style,dialect --preset "$preset" "${analysis[@]}"
  [[ $split != loso || -n $test_speakers ]] || icefall-ext choose-ollo-speakers data/all exp/trials.tsv exp
fi
