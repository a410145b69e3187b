# shellcheck shell=bash
# The paper's words from AN4. run.sh sources this after steps/ladder.sh.
declare an4_speakers

is_an4() {
  local lexicon
  for lexicon in "$1"/etc/an4.dic "$1"/*/etc/an4.dic; do
    [[ ! -f $lexicon ]] || return 0
  done
  return 1
}

# an4_words AN4 CORPUS: the models trained here only find where words and their sounds lie.
an4_words() {
  local data=data/an4 exp=exp/an4
  icefall-ext prepare-an4 "$1" $data
  utils/combine_data.sh $data/all $data/{train,test}
  steps/make_mfcc.sh --use-energy false $data/all
  utils/prepare_lang.sh $data/local/dict "<UNK>" $data/tmp $data/lang
  steps/train_mono.sh $data/{all,lang} $exp/mono
  steps/align_si.sh $data/{all,lang} $exp/{mono,mono_ali}
  steps/train_deltas.sh 500 4000 $data/{all,lang} $exp/{mono_ali,tri1}
  time_phones $data/{all,lang} $exp/{tri1,tri1_ali}
  configured simulation icefall-ext cut-an4-words --speakers "$an4_speakers" $data/all $exp/tri1_ali "$2"
}
