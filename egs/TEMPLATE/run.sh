#!/usr/bin/env bash
# A recipe for your own corpus. --corpus takes Kaldi data directories (train/, test/), lhotse
# manifests, or a folder of audio with a table of file, text and speaker.
systems=mono        # to train and score, of {baseline,mono,tri1,tri2,tri3,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained}
table=              # the corpus's table, if it is not the only one in its folder
lexicon=            # a file, if it is not lexicon.txt in the corpus
units=auto          # without a lexicon: words or letters
grammar=auto        # closed, loop, bigram, trigram, or an ARPA file
split=auto          # given, speakers (a fifth are tested), loso, or a number of folds
by=                 # conditions to tabulate by, such as gender,style
channel=            # of audio with several: a number from 0, or sum
rate=0              # in Hz, to convert all audio to
leaves=1000         # most tied states of the triphone systems
gaussians=8000      # most Gaussians of the triphone systems
phones=false        # also recognise and score phones
listeners=          # for a closed set: files of listeners' trials, votes or confusions
# steps/grid.sh has further options. A line such as snrs=0,clean here changes a default.

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
. steps/grid.sh
. steps/phones.sh
reading=(--table "$table" --lexicon "$lexicon" --units "$units" --grammar "$grammar" --channel "$channel" --rate "$rate")

if stage 0 "Check the corpus"; then
  icefall-ext check-corpus "${reading[@]}" "$corpus" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests, the lexicon and the folds"; then
  icefall-ext prepare-corpus "${reading[@]}" "$corpus" data
  icefall-ext make-folds --split "$split" data data/split
fi

if stage 2 "Add any noise and compute features"; then
  grid_features
fi

if stage 3 "Make the lexicon and the grammar of each fold"; then
  while read -r fold; do
    utils/prepare_lang.sh data/local/dict "<UNK>" data/tmp "data/lang/$fold"
    utils/make_grammar.sh --config data/local/grammar.conf --text "data/split/$fold/train" "data/lang/$fold"
  done <data/split/folds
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

if stage 7 "Compile the graphs and decode"; then
  in_cells cell_decode
  if $phones; then in_cells cell_phones; fi
fi

if stage 8 "Score and report"; then
  grid_phones "$by"
  grid_report "$by" --listeners "$listeners" "${phone_section[@]}"
fi
