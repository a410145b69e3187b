# shellcheck shell=bash
# Phone recognition with the systems of a recipe, which has the option $phones or sets it. Source
# this after steps/ladder.sh. conf/tuning_phones.conf, if there is one, has steps/tune_phones.sh's
# options, and conf/merge.txt the phones that count as one in a further score.
declare conf phones
job_variables+=(phones)

has_phones() { $phones && [[ $1 != ctc-* ]]; }

# phone_text SUFFIX LANG DATA...: their transcripts as phones, in exp/mono$SUFFIX/phones_DATA.
phone_text() {
  local data
  $phones || return 0
  for data in "${@:3}"; do
    steps/get_phone_text.sh "$data" "$2" "exp/mono$1" "exp/mono$1/phones_${data##*/}"
  done
}

# decode_phones SYSTEM SUFFIX LANG TRAIN TEST...: with a bigram of TRAIN's phones into
# exp/SYSTEM$SUFFIX/decode_phones_TEST, and with all phones equally likely into ..._loop.
decode_phones() {
  local model=exp/$1$2 text=exp/mono$2/phones_${4##*/} step=steps/decode.sh test
  has_phones "$1" || return 0
  [[ $1 != tri3 ]] || step=steps/decode_fmllr.sh
  utils/make_phone_graph.sh "$text" "$3" "$model" "$model/graph_phones"
  utils/make_phone_graph.sh --order 0 "$text" "$3" "$model" "$model/graph_phones_loop"
  configured tuning_phones steps/tune_phones.sh "$(features_for "$1" "$4")" "$text" "$3" "$model" "$model/tuning_phones"
  for test in "${@:5}"; do
    "$step" --skip-scoring true --weights "$model/tuning_phones" "$model/graph_phones" \
      "$(features_for "$1" "$test")" "$model/decode_phones_${test##*/}"
    "$step" --skip-scoring true --weights "$model/tuning_phones/loop" "$model/graph_phones_loop" \
      "$(features_for "$1" "$test")" "$model/decode_phones_${test##*/}_loop"
  done
}

# score_phones SYSTEM SUFFIX TEST [OPTION...]: also adds the decode directory to $phone_decodes.
phone_decodes=()
score_phones() {
  local decode=exp/$1$2/decode_phones_${3##*/} one
  has_phones "$1" || return 0
  phone_decodes+=("$decode")
  for one in "$decode" "${decode}_loop"; do
    steps/score.sh --system "$1" --unit phone --test test "${@:4}" "exp/mono$2/phones_${3##*/}" "exp/$1$2/graph_phones" "$one"
  done
}

merging=()
[[ ! -f $conf/merge.txt ]] || merging=(--merge "$conf/merge.txt")

# report_phones DATA: sets $phone_section to the options that steps/report.sh then needs.
phone_section=()
report_phones() {
  ((${#phone_decodes[@]})) || return 0
  icefall-ext report-phones "${merging[@]}" "$1" exp "${phone_decodes[@]}"
  # shellcheck disable=SC2034
  phone_section=(--additions exp/sections)
}

# In a grid (steps/grid.sh): in_cells cell_phones in stage 7, and grid_phones CONDITIONS in stage 8.
declare train tests suffix cell_systems
cell_phones() {
  local system
  phone_text "$suffix" "$(lang_of mono)" "$train" "${tests[@]}"
  for system in "${cell_systems[@]}"; do
    decode_phones "$system" "$suffix" "$(lang_of "$system")" "$train" "${tests[@]}"
  done
}

grid_phones() {
  each_cell cell_score score_phones "$1"
  report_phones data/split
}
