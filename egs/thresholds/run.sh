#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "Speech reception thresholds without listeners: recognisers learn your words in noise, and hear them in fresh noise."
about "--corpus is a folder of audio files that are named after their words, or that a table lists."
about "Without --corpus it runs on a synthetic stand-in."
option systems list baseline "Find the thresholds of these systems."
option features code mfcc "Use these front ends: names, files in conf/features/, or file.py:function."
option noise path:icra1,white,bump,speech-shaped,modulated,talker,babble white \
  "Add these maskers: icra1, white, bump, speech-shaped, modulated, talker, babble, or a file or folder."
option snr_rule one:speech,file,overlap,p56 overlap "Measure the SNR in this way."
option process code "" "Find the benefit in dB of this file.py:function or command, such as an enhancer."
option target float 70.7 "The threshold is the SNR for this percentage of correct answers."
option closed_sets path:all,pairs "" \
  "The choices: all, pairs, sets such as aba_ada, or a table. The default is the listeners' sets, or else all."
option listeners path "" "Put the thresholds of the listeners in these tables of trials beside ours."
option table path "" "Read this table of the corpus, if it is not the only one in its folder."
option channel text "" "Take this channel of audio with several: a number from 0, or sum."
option rate int 0 "Convert all audio to this rate in Hz."
parse_options "$@"

# A benefit is measured against the unprocessed stimuli.
[[ -z $process || ,$process, == *,none,* ]] || process=none,$process

# The stimuli are stored at 0 dB, and mixed anew at each SNR that is tried. A system's folder holds only its answers.
grid source=data/stimuli pool='data/{features}/{noise}' sets= snrs=0 exp='exp/{system}_{features}_{noise}' decode=.
system baseline "Whole-word HMMs with one Gaussian in each state."
make_plan

if stage 0 "Find or make the words, and check them"; then
  [[ -n $corpus ]] || icefall-ext synthesise-words data/standin
  icefall-ext check-words --table "$table" --channel "$channel" --rate "$rate" "${corpus:-data/standin}" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Choose the closed sets, and repeat the words for training, development and test"; then
  icefall-ext prepare-words --settings conf/stimuli.conf --closed-sets "$closed_sets" --listeners "$listeners" data
fi

if stage 2 "Give each repetition its own piece of noise"; then
  for_each mixtures steps/add_noise.sh --settings conf/noise.conf --store false --noise {noise} --noise-name {noise_name} --snrs {snr} \
    --snr-rule "$snr_rule" --process {process} --rate {rate} --channel "$channel" --train-data data/train {source} {data}
fi

if stage 3 "Make the lexicon of whole words, and the closed sets"; then
  utils/prepare_lang.sh data/local/dict "" data/tmp data/lang
  utils/make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang
fi

if stage 4 "Find the best SNR to train whole-word models at, and test them around their threshold"; then
  for_each baseline steps/find_thresholds.sh --settings {conf},{front_end_conf} --target "$target" {front_end} \
    --system {system} --features {features} --process {process_name} steps/baseline.schedule {train} {lang} {exp}
fi

if stage 6 "Do the same with the systems of local/systems/"; then
  for_each scripts steps/find_thresholds.sh --settings conf/baseline.conf,{front_end_conf} --target "$target" {front_end} \
    --system {system} --features {features} --process {process_name} --script {script} --script-conf {conf} \
    steps/baseline.schedule {train} {lang} {exp}
fi

if stage 7 "Test outside recognisers around their threshold"; then
  for_each outside steps/find_outside_thresholds.sh --settings {conf} --target "$target" \
    --system {system} --process {process_name} {recogniser} {test} {lang} {decode}
fi

if stage 8 "Compute the thresholds and benefits, and report"; then
  for_all planned icefall-ext report-thresholds --listeners "$listeners" data exp {decode}
fi
