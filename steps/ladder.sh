# shellcheck shell=bash
# Kaldi's ladder, for recipes to source after utils/recipe.sh. Each function does its part for the
# systems of --systems, and for those that they stand on. Models go to exp/SYSTEM$SUFFIX.
# The recipe sets $leaves and $gaussians, and has conf/{mono,tri1,tri2,tri3}.conf.
declare conf leaves gaussians

wants_ladder() { wants mono tri1 tri2 tri3; }

# train_monophones DATA LANG [SUFFIX]
train_monophones() {
  wants_ladder || return 0
  steps/train_mono.sh --config "$conf/mono.conf" "$1" "$2" "exp/mono${3:-}"
}

# train_triphones DATA LANG [SUFFIX]
train_triphones() {
  if wants tri1 tri2 tri3; then _climb mono tri1 steps/train_deltas.sh "$@"; fi
  if wants tri2 tri3; then _climb tri1 tri2 steps/train_lda_mllt.sh "$@"; fi
  if wants tri3; then _climb tri2 tri3 steps/train_sat.sh "$@"; fi
}

_climb() {
  local below=exp/$1${6:-} system=$2 step=$3 data=$4 lang=$5 suffix=${6:-}
  steps/align_si.sh "$data" "$lang" "$below" "${below}_ali"
  "$step" --config "$conf/$system.conf" "$leaves" "$gaussians" \
    "$data" "$lang" "${below}_ali" "exp/$system$suffix"
}

# decode_ladder TRAIN TEST LANG SUFFIX [DECODE OPTIONS...]
# The weights come from held-out speakers of TRAIN. tri3 adapts as conf/decode_fmllr.conf says.
decode_ladder() {
  local train=$1 test=$2 lang=$3 suffix=$4 system model decode
  shift 4
  for system in mono tri1 tri2 tri3; do
    wants "$system" || continue
    model=exp/$system$suffix
    decode=(steps/decode.sh)
    [[ $system != tri3 ]] || decode=(steps/decode_fmllr.sh --config "$conf/decode_fmllr.conf")
    utils/mkgraph.sh "$lang" "$model" "$model/graph"
    steps/tune_weights.sh --config "$conf/tuning.conf" "$train" "$lang" "$model" "$model/tuning"
    "${decode[@]}" --weights "$model/tuning" --skip-scoring true "$@" \
      "$model/graph" "$test" "$model/decode_${test##*/}"
  done
}
