# shellcheck shell=bash
# What each system is made of. run.sh sources this after steps/ladder.sh.
# A team's models are exp/SYSTEM_TEAM, and its data are data/FEATURES/TEAM/{train,test}.
declare rasta mean_removal mel_scale audio_options system_list

wants_templates() { wants msm rc tc rctc; }

features_of() {
  case $1 in
  hmm1 | baseline) echo plp ;;
  msm | rc | tc | rctc) echo lpcc ;;
  nnet | best) front_end_of "$1" ;;
  *) echo mfcc ;;
  esac
}

normalisation() { if $mean_removal; then echo utterance; else echo none; fi; }

# extract FEATURES OPTION...: once for all tokens, and then dealt to the teams.
extract() {
  local part
  utils/copy_data_dir.sh data/all "data/$1/all"
  configured "$1" steps/make_feats.sh "${audio_options[@]}" "${@:2}" "data/$1/all"
  for part in {a,b}/{train,test}; do
    utils/subset_data_dir.sh --like "data/split/$part" "data/$1/all" "data/$1/$part"
  done
}

compute_features() {
  local plp=bark-plp pole=0
  if $rasta; then plp=rasta-plp pole=0.94; fi
  if wants hmm1 baseline; then extract plp --front-end $plp; fi
  if wants_templates; then
    extract lpcc --front-end lpcc --rasta-pole $pole --mel-scale "$mel_scale" --sample-frequency 8000 --resample true
  fi
  if wants_ladder || wants_templates; then extract mfcc --front-end mfcc; fi
  if wants nnet best; then extract net-fbank --front-end fbank; fi
}

team_hmms() {
  local system
  for system in hmm1 baseline; do
    wants $system || continue
    configured $system steps/train_discrete.sh --cmvn "$(normalisation)" \
      "data/plp/$1/train" data/lang_words "exp/${system}_$1"
  done
  if wants_ladder || wants_templates; then
    configured mono steps/train_mono.sh "data/mfcc/$1/train" data/lang "exp/mono_$1"
  fi
}

team_triphones() { train_triphones "data/mfcc/$1/train" data/lang "_$1"; }

# The team's own monophones label the frames that its phoneme models learn from.
team_templates() {
  local system
  wants_templates || return 0
  time_phones "data/mfcc/$1/train" data/lang "exp/mono_$1" "exp/mono_$1_ali"
  configured phonemes steps/train_phonemes.sh --cmvn "$(normalisation)" \
    "data/lpcc/$1/train" "exp/mono_$1_ali/phones.ctm" "exp/phonemes_$1"
  for system in msm rc tc rctc; do
    wants $system || continue
    configured $system steps/train_templates.sh --method $system \
      "data/lpcc/$1/train" "exp/phonemes_$1" "exp/${system}_$1"
  done
}

team_network() {
  wants nnet best || return 0
  systems=nnet train_networks "data/mfcc/$1/train" data/lang "_$1"
  if wants best; then configured best steps/fuse_models.sh "exp/nnet_$1" "exp/tri1_$1" "exp/best_$1"; fi
}

team_decode() {
  local system test
  for system in "${system_list[@]}"; do
    test=data/$(features_of "$system")/$1/test
    case $(features_of "$system") in
    plp) decode_system "$system" "_$1" data/lang_words "" "$test" ;;
    lpcc) steps/decode_templates.sh --skip-scoring true "$test" "exp/${system}_$1/decode_test" ;;
    *) decode_system "$system" "_$1" data/lang "" "$test" ;;
    esac
  done
}

score_teams() {
  local system team features
  for system in "${system_list[@]}"; do
    features=$(features_of "$system")
    if [[ $features == lpcc ]] && $mel_scale; then features=mel-lpcc; fi
    if [[ $features =~ plp|lpcc ]]; then
      if $rasta; then features=rasta-$features; fi
      if $mean_removal; then features+=-cmn; fi
    fi
    for team; do
      score_system "$system" "_$team" "data/split/$team/test" --train normal --features "${features#net-}"
    done
  done
}
