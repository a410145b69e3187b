#!/usr/bin/env bash
# Hillenbrand's vowels: which of 12 is in /hVd/, beside the 20 listeners who heard the same tokens.
# Without --corpus it downloads the corpus.
systems=mono,tri1,tri2 # to train and score, of {mono,tri1,tri2,tri3,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
leaves=200             # most tied states of the triphone systems
gaussians=1500         # most Gaussians of the triphone systems
listeners=             # files of trials or votes, in place of the corpus's votes

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
. steps/grid.sh
. steps/listeners.sh

if stage 0 "Fetch and check the corpus"; then
  if [[ -z $corpus ]]; then
    corpus=download/hillenbrand
    icefall-ext download-hillenbrand "$corpus"
  fi
  icefall-ext check-hillenbrand "$corpus" data
  icefall-ext check-listeners --listeners "$listeners" data
  [[ -n $listeners || ! -f data/votes.tsv ]] || listeners=data/votes.tsv
fi

if stage 1 "Write the manifests: talkers whose number divides by 3 are the test set"; then
  icefall-ext prepare-hillenbrand "$corpus" data
  icefall-ext make-folds --split given data data/split
fi

if stage 2 "Add any noise and compute features"; then
  grid_features
fi

if stage 3 "Make the lexicon and the closed set"; then
  closed_set_langs ""
fi

if stage 4 "Train from a flat start"; then
  in_cells cell_monophones
fi

if stage 5 "Train triphones"; then
  in_cells cell_triphones
fi

if wants_network && stage 6 "Train networks"; then
  in_cells cell_networks
fi

if $perceptual && stage 6 "With --perceptual, train again on listeners' answers"; then
  split_listeners
  in_cells cell_perceptual
fi

if stage 7 "Compile the graphs and decode"; then
  in_cells cell_decode
fi

if stage 8 "Score, analyse and report"; then
  prepare_analysis "$(grid_stimuli)" data/local/phones.ctm
  grid_report "" "${analysis[@]}"
fi
