#!/usr/bin/env bash
# docs/changing_a_recipe.md explains for_each, its {placeholders} and the declarations.
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"

about "A recipe for your own corpus. --corpus takes Kaldi data directories, lhotse manifests, audio with a table of file,"
about "text and speaker, and the layouts of docs/new_corpus.md. For another, give --lhotse-recipe or write local/corpus.py."
option systems list mono "Train and score these systems."
option table path "" "Read this table of the corpus, if it is not the only one in its folder."
option audio_root path "" "Count relative paths of audio from this folder."
option lhotse_recipe text "" "Read the corpus with lhotse's function prepare_NAME."
option lhotse_options text "" "Give that function these arguments, as in 'languages=de splits=train,test'."
option normalise one:auto,true,false auto "Remove capitals and punctuation from the transcripts. auto does so for prose."
option lexicon path "" "Read this lexicon, if it is not lexicon.txt in the corpus."
option strip_stress bool false "Remove the stress marks from the lexicon's phones."
option espeak text "" "Let eSpeak NG pronounce the words that no lexicon has, in this language, such as de or en-us."
option units one:auto,words,letters auto "Model these units, if there is no lexicon."
option grammar path:auto,closed,loop,bigram,trigram auto "Decode with closed, loop, bigram, trigram or an ARPA file."
option split text auto "Split the speakers as given, into speakers (a fifth are tested), loso, or this many folds."
option by text "" "Tabulate the results by these conditions, such as gender,style."
option channel text "" "Take this channel of audio with several: a number from 0, or sum."
option rate int 0 "Convert all audio to this rate in Hz."
option features code mfcc "Use these front ends: names, files in conf/features/, or file.py:function."
option snrs list clean "Test at these SNRs in dB, or on clean speech."
option training some:matched,crossed,clean,multi matched "Train at each test SNR, each for all, on clean speech, or on all SNRs."
option noise path:icra1,white,bump,speech-shaped,modulated,talker,babble speech-shaped \
  "Add these maskers: icra1, white, bump, speech-shaped, modulated, talker, babble, or a file or folder."
option snr_rule one:speech,file,overlap,p56 speech "Measure the SNR in this way."
option process code "" "Pass the stimuli through this file.py:function or command."
option leaves int 1000 "Give the triphone systems at most this many tied states."
option gaussians int 8000 "Give the triphone systems at most this many Gaussians."
option tune bool true "Tune the decoder's weights on dev or on held-out speakers. With false, use the default ones."
option phones bool false "Also recognise and score phones."
option listeners path "" "In a closed set, compare with the listeners' trials, votes or confusions in these files."
parse_options "$@"

reading=(--table "$table" --lexicon "$lexicon" --units "$units" --grammar "$grammar" --channel "$channel" --rate "$rate")
reading+=(--audio-root "$audio_root" --lhotse-recipe "$lhotse_recipe" --lhotse-options "$lhotse_options")
reading+=(--normalise "$normalise" --strip-stress "$strip_stress" --espeak "$espeak")
[[ ! -f $recipe/local/corpus.py ]] || reading+=(--reader local/corpus.py)
audio=(--channel "$channel")
((rate == 0)) || audio+=(--sample-frequency "$rate" --resample true)
grid lang='data/lang/{fold}' phones="$phones"
system baseline "Context-free models, trained by embedded Baum-Welch as with HTK."
system mono "Monophones from a flat start."
system tri1 from=mono "Triphones on features with deltas."
system tri2 from=tri1 "Triphones on spliced features, with LDA and MLLT."
system tri3 from=tri2 "Triphones adapted to each speaker by fMLLR."
system vts,best,ctc,ctc-word,ctc-bpe,lfmmi,pretrained script='steps/systems/{system}.sh'
make_plan

if stage 0 "Check the corpus"; then
  icefall-ext check-corpus "${reading[@]}" --download "$download" "$corpus" data
  icefall-ext check-listeners --listeners "$listeners" data
fi

if stage 1 "Write the manifests, the lexicon and the folds"; then
  icefall-ext prepare-corpus "${reading[@]}" "$corpus" data
  icefall-ext make-folds --split "$split" data data/split
fi

if stage 2 "Add any noise, apart for training and test, and compute features"; then
  for_each first_fold utils/combine_data.sh --union true data/split/pool data/split/{fold}/train data/split/{fold}/test
  for_each copies utils/copy_data_dir.sh {source} {data}
  for_each mixtures steps/add_noise.sh --settings conf/noise.conf --noise {noise} --noise-name {noise_name} --snrs {snr} \
    --snr-rule "$snr_rule" --process {process} --channel "$channel" --rate {rate} --train-data {train} --part {part} {source} {data}
  for_each features steps/make_feats.sh --settings {conf} --speakers-apart true "${audio[@]}" {front_end} {data}
  for_each subsets utils/subset_data_dir.sh --like {like} {source} {data}
  for_each unions utils/combine_data.sh {data} {sources}
fi

if stage 3 "Make the lexicon and the grammar of each fold"; then
  for_each folds utils/prepare_lang.sh --settings conf/lang.conf data/split/{fold}/local/dict "<UNK>" data/tmp data/lang/{fold}
  for_each folds utils/make_grammar.sh --config data/split/{fold}/local/grammar.conf --text data/split/{fold}/train data/lang/{fold}
  for_each folds icefall-ext measure-perplexity data/split/{fold}/test data/lang/{fold}
fi

if stage 4 "Train from a flat start"; then
  for_each baseline steps/train_words.sh --settings {conf} steps/baseline.schedule {train} {lang} {exp}
  for_each mono steps/train_mono.sh --settings {conf} {train} {lang} {exp}
  for_each mono steps/find_bad_utts.sh {train} {lang} {exp}
fi

if stage 5 "Train triphones"; then
  for_each tri1 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri1 steps/train_deltas.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri2 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri2 steps/train_lda_mllt.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
  for_each tri3 steps/align_si.sh {from.train} {lang} {from} {from}_ali
  for_each tri3 steps/train_sat.sh --settings {conf} "$leaves" "$gaussians" {train} {lang} {from}_ali {exp}
fi

if stage 6 "Train networks, and the systems of local/systems/"; then
  for_each scripts {script} {train} {lang} {exp} {conf} {from} {from.train}
fi

if stage 7 "Compile the graphs, tune the weights on dev or on held-out speakers, and decode"; then
  for_each models utils/mkgraph.sh {lang} {exp} {exp}/graph
  for_each tuned steps/tune_weights.sh --tune "$tune" --settings conf/tuning.conf --decoding {conf} --dev {dev} \
    {train} {lang} {exp} {weights}
  for_each tests steps/decode.sh --settings {conf} --remember --skip-scoring --weights {weights} {exp}/graph {test} {decode}
  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring --channel "$channel" --train {train} {recogniser} {lang} {test} {decode}
fi

if $phones && stage 7 "With --phones, recognise phones with a bigram and with a free loop"; then
  for_each phone_models steps/get_phone_text.sh {mono.train} {mono.lang} {mono.exp} {train_phones}
  for_each phone_tests steps/get_phone_text.sh {mono.test} {mono.lang} {mono.exp} {test_phones}
  for_each phone_models utils/make_phone_graph.sh {train_phones} {lang} {exp} {exp}/graph_phones
  for_each phone_models utils/make_phone_graph.sh --order 0 {train_phones} {lang} {exp} {exp}/graph_phones_loop
  for_each phone_models steps/tune_phones.sh --tune "$tune" --settings conf/tuning_phones.conf \
    {train} {train_phones} {lang} {exp} {exp}/tuning_phones
  for_each phone_tests steps/decode.sh --skip-scoring --weights {exp}/tuning_phones \
    {exp}/graph_phones {test} {phone_decode}
  for_each phone_tests steps/decode.sh --skip-scoring --weights {exp}/tuning_phones/loop \
    {exp}/graph_phones_loop {test} {phone_decode}_loop
fi

if $phones && stage 8 "With --phones, score the phones"; then
  for_each phone_tests steps/score.sh {labels} --by "$by" --unit phone {test_phones} {exp}/graph_phones {phone_decode}
  for_each phone_tests steps/score.sh {labels} --by "$by" --unit phone {test_phones} {exp}/graph_phones_loop {phone_decode}_loop
  [[ ! -f conf/merge.txt ]] || merge=conf/merge.txt
  for_all phone_tests icefall-ext report-phones --merge "${merge:-}" data/split exp {phone_decode}
  additions=exp/sections
fi

if stage 8 "Score and report"; then
  for_each scored steps/score.sh {labels} --by "$by" {test} {exp}/graph {decode}
  for_all scored steps/report.sh --settings conf/analysis.conf --listeners "$listeners" --additions "${additions:-}" \
    data/split exp {decode} {phone_decode}
fi
