#!/usr/bin/env bash
# Compare clean and multi-condition training on real speech in the Challenge's kinds of masker.
set -euo pipefail
if (($# != 4)) || [[ $1 != letters && $1 != vowels ]]; then
  echo "usage: local/real_speech.sh letters|vowels <AN4, or Hillenbrand's corpus> <a recording as factory noise> <work dir>" >&2
  exit 1
fi
task=$1 corpus=$(realpath -- "$2") factory=$(realpath -- "$3")
# shellcheck source=path.sh
. "$(dirname -- "$0")/../path.sh"
PATH=$ICEFALL_EXT_ROOT/steps:$ICEFALL_EXT_ROOT/utils:$PATH
mkdir -p -- "$4"
cd -- "$4"

if [[ $task == vowels ]]; then
  conf=$ICEFALL_EXT_ROOT/egs/hillenbrand/conf leaves=200 gaussians=1500
  cmvn=speaker snr_steps=0,1,3 # chosen on held-out training talkers
  icefall-ext check-hillenbrand "$corpus" data
  icefall-ext prepare-hillenbrand "$corpus" data
  prepare_lang.sh data/local/dict "" data/tmp data/lang
else
  # Monophones find the letters in AN4's utterances, and each becomes a token.
  conf=$ICEFALL_EXT_ROOT/egs/consonant_challenge/conf leaves=600 gaussians=6000
  cmvn=utterance snr_steps=0
  icefall-ext check-an4 "$corpus" an4
  icefall-ext prepare-an4 "$corpus" an4
  prepare_lang.sh an4/local/dict "<UNK>" data/tmp data/lang
  for part in train test; do
    make_mfcc.sh an4/$part
    train_mono.sh an4/train data/lang an4/mono
    align_si.sh an4/$part data/lang an4/mono an4/ali_$part
    get_train_ctm.sh --textgrids false an4/$part data/lang an4/ali_$part
    export_data_dir.sh an4/$part an4/kaldi_$part
    mkdir -p data/$part data/local
    cp an4/kaldi_$part/wav.scp data/$part
    awk -v to=data/$part 'NR == FNR { speaker[$1] = $2; next } $5 ~ /^[A-Z]$/ && $4 >= 0.15 {
      id = sprintf("%s-%05d", $1, FNR)
      print id, $1, $3, $3 + $4 >(to "/segments"); print id, $5 >(to "/text"); print id, speaker[$1] >(to "/utt2spk")
    }' an4/kaldi_$part/utt2spk an4/ali_$part/ctm
    fix_data_dir.sh data/$part
  done
  { printf 'closed_set\tword\tresponse\n' && for l in {A..Z}; do printf 'letter\t%s\t%s\n' "$l" "$l"; done; } >data/local/closed_sets.tsv
fi
make_grammar.sh --closed-sets data/local/closed_sets.tsv data/lang

# As in the Challenge, the factory noise for training lies around the tokens of a development set.
subset_data_dir.sh data/train 192 data/some
add_noise.sh --noise "$factory" --noise-name factory --part train --snr-rule overlap --onsets 0.2 --tail 0.3 data/some data/dev
icefall-ext mix-consonant-challenge --snr-steps $snr_steps data/train data/dev data/train_multi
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
for training in clean multi; do
  train=data/train_$training mono=exp/mono_$training tri1=exp/tri1_$training
  train_mono.sh --settings "$conf/mono.conf" $train data/lang $mono
  align_si.sh $train data/lang $mono ${mono}_ali
  train_deltas.sh --settings "$conf/tri1.conf" --cmvn $cmvn $leaves $gaussians $train data/lang ${mono}_ali $tri1
  mkgraph.sh data/lang $tri1 $tri1/graph
  for test in quiet noisy; do
    decode.sh $tri1/graph data/$test $tri1/decode_$test
  done
done
grep -H WER exp/*/decode_*/wer_*
icefall-ext compare-errors exp/reduction exp/tri1_{clean,multi}/decode_noisy
