# shellcheck shell=bash
# The systems that recipes share. Source this after utils/recipe.sh. Each function does its part for
# the systems of --systems, and for those that they stand on. Models go to exp/SYSTEM$SUFFIX.
# The recipe sets $leaves and $gaussians. conf/SYSTEM.conf, if there is one, has a step's options.
declare conf leaves gaussians

. steps/front_ends.sh
. steps/networks.sh
. steps/thesis.sh

wants_triphones() { wants tri1 tri2 tri3 trigender || wants_hybrid; }
# To score phones, the monophones choose among each word's pronunciations.
wants_ladder() { wants mono || wants_triphones || [[ ${phones:-} == true ]]; }

# configured NAME STEP ARGUMENT...: run a step with conf/NAME.conf.
configured() {
  if [[ -f $conf/$1.conf ]]; then "${@:2}" --config "$conf/$1.conf"; else "${@:2}"; fi
}

# make_langs GRAMMAR_OPTION FILE SUFFIX...: data/lang$SUFFIX from data/local/dict$SUFFIX.
make_langs() {
  local name
  for name in "${@:3}"; do
    utils/prepare_lang.sh "data/local/dict$name" "" data/tmp "data/lang$name"
    utils/make_grammar.sh "$1" "$2" "data/lang$name"
  done
}

closed_set_langs() { make_langs --closed-sets data/local/closed_sets.tsv "$@"; }

# lang_of SYSTEM: a publication's own systems may have their own lexicon, and so may a fold.
lang_of() {
  if [[ -d data/lang_baseline ]] && { [[ $1 =~ ^(baseline|gender|ratemap)$ ]] || is_thesis "$1"; }; then
    echo data/lang_baseline
  elif [[ -n ${fold:-} && -d data/lang/$fold ]]; then
    echo "data/lang/$fold"
  else
    echo data/lang
  fi
}

# train_baseline DATA LANG SUFFIX [OPTION...]: context-free models, trained as with HTK.
train_baseline() {
  wants baseline gender || return 0
  configured baseline steps/train_words.sh "${@:4}" steps/baseline.schedule "$1" "$2" "exp/baseline$3"
}

# train_monophones DATA LANG SUFFIX
train_monophones() {
  wants_ladder || return 0
  configured mono steps/train_mono.sh "$1" "$2" "exp/mono$3"
}

# train_triphones DATA LANG SUFFIX
train_triphones() {
  if wants_triphones; then climb mono tri1 "$@" steps/train_deltas.sh "$leaves" "$gaussians"; fi
  if wants tri2 tri3; then climb tri1 tri2 "$@" steps/train_lda_mllt.sh "$leaves" "$gaussians"; fi
  if wants tri3; then climb tri2 tri3 "$@" steps/train_sat.sh "$leaves" "$gaussians"; fi
}

# climb BELOW SYSTEM DATA LANG SUFFIX STEP [ARGUMENT...]: align with one system and train the next.
climb() {
  steps/align_si.sh "$3" "$4" "exp/$1$5" "exp/$1$5_ali"
  configured "$2" "${@:6}" "$3" "$4" "exp/$1$5_ali" "exp/$2$5"
}

# time_phones DATA LANG MODEL ALI: ALI/phones.ctm, and the words in ALI/ctm.
time_phones() {
  steps/align_si.sh "$@"
  steps/get_train_ctm.sh --textgrids false "$1" "$2" "$4"
}

# decode_system SYSTEM SUFFIX LANG TRAIN TEST...: into exp/SYSTEM$SUFFIX/decode_TEST.
# The weights come from held-out speakers of TRAIN. Where that is "", the grammar needs none.
decode_system() {
  local model=exp/$1$2 lang=$3 name=decode test options=(--skip-scoring true --oracle "${oracle:-false}")
  [[ $1 != tri3 ]] || name=decode_fmllr
  [[ $1 != ctc-* ]] || lang=$model/lang
  utils/mkgraph.sh "$lang" "$model" "$model/graph"
  if [[ -n $4 ]]; then
    configured tuning steps/tune_weights.sh "$(features_for "$1" "$4")" "$lang" "$model" "$model/tuning"
    options+=(--weights "$model/tuning")
  fi
  for test in "${@:5}"; do
    configured "$name" "steps/$name.sh" "${options[@]}" "$model/graph" "$(features_for "$1" "$test")" \
      "$model/decode_${test##*/}"
  done
}

# score_system SYSTEM SUFFIX TEST [OPTION...]: also adds the decode directory to $decodes.
decodes=()
score_system() {
  decodes+=("exp/$1$2/decode_${3##*/}")
  steps/score.sh --system "$1" "${@:4}" "$3" "exp/$1$2/graph" "exp/$1$2/decode_${3##*/}"
}
