#!/usr/bin/env bash
# Lombard speech: 21 confusable words, trained in the normal style and tested in both.
# --corpus is your folder of words with its table, or AN4, whose words get a simulated Lombard style.
# Without --corpus, or --download for AN4, it runs on a synthetic stand-in.
systems=hmm1,baseline,msm,rc,tc,rctc # to train and score; baseline is HMM-3: {hmm1,baseline,msm,rc,tc,rctc,mono,tri1,tri2,nnet,best}
rasta=false           # filter the features of the paper's six with RASTA
mean_removal=false    # remove each token's mean from the features of the paper's six
mel_scale=false       # warp the LPC cepstra of msm, rc, tc and rctc to the mel scale
targets=g,j           # the words whose phoneme targets are plotted
table=                # the corpus's table, if it is not the only one in its folder
channel=              # of audio with several: a number from 0, or sum
rate=0                # convert the audio to this rate in Hz
an4_speakers=balanced # balanced (24 women and 24 men), the spare ones, or all
leaves=200            # most tied states of the triphone systems
gaussians=1000        # most Gaussians of the triphone systems

. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh" || exit
. steps/ladder.sh
# shellcheck source=egs/lombard/local/an4_words.sh
. "$conf/../local/an4_words.sh"
# shellcheck source=egs/lombard/local/systems.sh
. "$conf/../local/systems.sh"

if stage 0 "Find, make or cut the words, and check them"; then
  if [[ -z $corpus ]] && { $download || [[ -d download/an4 ]]; }; then
    corpus=download/an4
    icefall-ext download-an4 "$corpus"
  fi
  if [[ -z $corpus ]]; then
    corpus=data/standin
    icefall-ext synthesise-lombard "$corpus"
  elif is_an4 "$corpus"; then
    an4_words "$corpus" data/an4_words
    corpus=data/an4_words
  fi
  icefall-ext check-lombard --table "$table" --channel "$channel" --rate "$rate" "$corpus" data
fi

if stage 1 "Deal the speakers into two teams"; then
  icefall-ext prepare-lombard data
fi

if stage 2 "Compute PLP and LPC cepstra, and MFCCs"; then
  compute_features
fi

if stage 3 "Make the lexicons of phones and of whole words, and the closed set"; then
  make_langs --closed-set data/local/words.txt "" _words
fi

if stage 4 "Train discrete HMMs and monophones on each team's normal speech"; then
  side_by_side team_hmms a b
fi

if stage 5 "Train triphones"; then
  side_by_side team_triphones a b
fi

if stage 6 "Train the recognisers of phoneme similarities, and the network"; then
  side_by_side team_templates a b
  side_by_side team_network a b
fi

if stage 7 "Recognise the other team's words"; then
  side_by_side team_decode a b
fi

if stage 8 "Score, analyse and report"; then
  score_teams a b
  plotted=(--targets "$targets")
  if wants tc rctc; then plotted+=(--tokens data/lpcc/a/test); fi
  icefall-ext analyse-lombard "${plotted[@]}" data exp/lombard "${decodes[@]}"
  steps/report.sh --additions exp/lombard --phonetic-features data/local/vowel_classes.tsv \
    data exp "${decodes[@]}"
fi
