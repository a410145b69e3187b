#!/usr/bin/env bash
# Compare clean and multi-condition training on real speech: Hillenbrand's vowels in the Challenge's kinds of masker.
set -euo pipefail
if (($# != 3)); then
  echo "usage: local/real_speech.sh <Hillenbrand's corpus> <a recording, for the factory noise> <work dir>" >&2
  exit 1
fi
corpus=$(realpath -- "$1") factory=$(realpath -- "$2") recipe=$(realpath -- "$(dirname -- "$0")/..")
. "$recipe/path.sh"
PATH=$ICEFALL_EXT_ROOT/steps:$ICEFALL_EXT_ROOT/utils:$PATH
mkdir -p -- "$3"
cd -- "$3"

icefall-ext check-hillenbrand "$corpus" data
icefall-ext prepare-hillenbrand "$corpus" data
prepare_lang.sh data/local/dict "" data/tmp data/lang
make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang

# As in the Challenge, the factory noise for training lies around the tokens of a development set.
subset_data_dir.sh data/train 192 data/some
add_noise.sh --noise "$factory" --noise-name factory --part train --snr-rule overlap --onsets 0.2 --tail 0.3 data/some data/dev
icefall-ext mix-consonant-challenge data/train data/dev data/train_multi
copy_data_dir.sh data/train data/train_clean

# The test's maskers are made from the test talkers, and from the other half of the recording.
mask() { add_noise.sh --noise-name "$1" --snrs "$2" --noise "$3" --talkers "${4:-8}" --snr-rule overlap data/test "data/sets/$1"; }
mask competing_talker -6 talker
mask babble8 -2 babble
mask speech_shaped -6 speech-shaped
mask factory 0 "$factory"
mask speech_modulated -6 modulated
mask babble3 -3 babble 3
combine_data.sh data/noisy data/sets/*
copy_data_dir.sh data/test data/quiet

for part in train_clean train_multi noisy quiet; do
  make_feats.sh --front-end htk-mfcc data/$part
done
conf=$ICEFALL_EXT_ROOT/egs/hillenbrand/conf
for training in clean multi; do
  train=data/train_$training mono=exp/mono_$training tri1=exp/tri1_$training
  train_mono.sh --config "$conf/mono.conf" $train data/lang $mono
  align_si.sh $train data/lang $mono ${mono}_ali
  train_deltas.sh --config "$conf/tri1.conf" 200 1500 $train data/lang ${mono}_ali $tri1
  for model in $mono $tri1; do
    mkgraph.sh data/lang "$model" "$model/graph"
    for test in quiet noisy; do
      decode.sh "$model/graph" data/$test "$model/decode_$test"
    done
  done
done
grep -H WER exp/*/decode_*/wer_*
