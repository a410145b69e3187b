# shellcheck shell=bash
# The stages of one talker's fold. run.sh sources this after steps/phones.sh.
declare labels methods system_list

# in_folds FUNCTION: call it with each talker's name.
in_folds() {
  mapfile -t talkers <data/split/folds
  as_jobs "$1" "${talkers[@]}"
}

deal() {
  utils/subset_data_dir.sh --like "data/split/$1/test" data/all "data/$1/test_$1"
  utils/subset_data_dir.sh --like "data/split/$1/train" data/all "data/$1/train_$1"
  utils/subset_data_dir.sh --like "data/split/$1/train" data/all_speeds "data/$1/speeds_$1"
  own_features "data/$1/test_$1"
  own_features "data/$1/speeds_$1"
}

# The paper started from labelled sentences, a fifteenth of its data. The monophones label ours.
context_free() {
  local start=(--init-segments "${labels:-exp/labels_$1/phones.ctm}")
  train_monophones "data/$1/speeds_$1" data/lang "_$1"
  if [[ -z $labels ]] && wants baseline gender skip; then
    utils/subset_data_dir.sh "data/$1/train_$1" "$(labelled_words "$1")" "data/$1/labelled"
    time_phones "data/$1/labelled" data/lang "exp/mono_$1" "exp/labels_$1"
  fi
  train_baseline "data/$1/train_$1" data/lang "_$1" "${start[@]}"
  if wants skip; then
    configured skip steps/train_words.sh "${start[@]}" steps/baseline.schedule "data/$1/train_$1" data/lang_skip "exp/skip_$1"
  fi
}

labelled_words() { echo $(($(wc -l <"data/$1/train_$1/feats.scp") / 15 + 1)); }

triphones() { train_triphones "data/$1/speeds_$1" data/lang "_$1"; }

further() {
  if wants gender; then climb baseline gender "data/$1/train_$1" data/lang "_$1" steps/train_gender.sh; fi
  if wants trigender; then climb tri1 trigender "data/$1/speeds_$1" data/lang "_$1" steps/train_gender.sh; fi
  train_networks "data/$1/speeds_$1" data/lang "_$1"
}

search() {
  local system lang train test=data/$1/test_$1
  phone_text "_$1" data/lang "data/$1/"{train,speeds,test}"_$1"
  for system in "${system_list[@]}"; do
    lang=data/lang train=data/$1/speeds_$1
    [[ $system != skip ]] || lang=data/lang_skip
    [[ ! $system =~ ^(baseline|skip|gender)$ ]] || train=data/$1/train_$1
    decode_phones "$system" "_$1" "$lang" "$train" "$test"
    configured retrieve steps/retrieve.sh --methods "$methods" --train "$train" \
      data/index "$(features_for "$system" "$test")" "exp/${system}_$1" "exp/${system}_$1/retrieval"
  done
}
