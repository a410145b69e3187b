"""The commands: each is the function of its name in a module."""

from typing import NamedTuple


class Command(NamedTuple):
    module: str
    summary: str


_BY_MODULE = {
    "pipeline.installation": {"init": "write a recipe folder"},
    "commands.aurora2": {
        "synthesise-aurora2": "write AURORA 2's synthetic stand-in",
        "check-aurora2": "check a copy of AURORA 2",
        "prepare-aurora2": "write AURORA 2's manifests",
    },
    "commands.an4": {
        "download-an4": "fetch AN4",
        "check-an4": "check a copy of AN4",
        "prepare-an4": "write AN4's manifests, lexicon and language model",
    },
    "commands.ollo": {
        "synthesise-ollo": "write OLLO's synthetic stand-in",
        "check-ollo": "check a copy of OLLO",
        "prepare-ollo": "write OLLO's manifest, lexicons and closed sets",
        "split-ollo": "write one of OLLO's published splits",
        "choose-ollo-speakers": "choose OLLO's representative speakers",
    },
    "commands.consonant_challenge": {
        "synthesise-consonant-challenge": "write the Consonant Challenge's synthetic stand-in",
        "download-consonant-challenge": "fetch the Consonant Challenge",
        "check-consonant-challenge": "check a copy of the Consonant Challenge",
        "prepare-consonant-challenge": "write the Challenge's manifests, lexicons and closed set",
    },
    "commands.hillenbrand": {
        "download-hillenbrand": "fetch Hillenbrand's vowels",
        "check-hillenbrand": "check a copy of Hillenbrand's vowels",
        "prepare-hillenbrand": "write Hillenbrand's manifests, lexicon and closed set",
    },
    "commands.own_corpus": {
        "check-corpus": "report every problem of your own corpus",
        "prepare-corpus": "write your own corpus's manifests and lexicon",
    },
    "commands.folds": {
        "make-folds": "deal a corpus's speakers into training and test sets",
    },
    "commands.data": {
        "validate-data-dir": "report a data directory's problems",
        "fix-data-dir": "sort a data directory and drop incomplete utterances",
        "copy-data-dir": "copy a data directory",
        "subset-data-dir": "take part of a data directory",
        "combine-data": "join data directories",
        "export-data-dir": "write a data directory for Kaldi or lhotse",
    },
    "commands.noise": {
        "add-noise": "write noisy copies of a data directory",
        "export-wavs": "write a data directory's stimuli as WAV files",
    },
    "commands.features": {
        "make-feats": "compute the features of any front end",
        "make-mfcc": "compute Kaldi's MFCCs",
        "make-fbank": "compute Kaldi's filter bank",
        "make-wi007": "compute AURORA 2's cepstra",
        "compute-cmvn-stats": "write speakers' sums for Kaldi",
    },
    "commands.lang": {
        "prepare-lang": "make a lang directory from a lexicon",
        "make-grammar": "make a loop, closed set, grammar or n-gram model",
        "format-lm": "copy a lang directory and add an ARPA model",
        "mkgraph": "compile a decoding graph",
        "respell-lang": "put whole words or subwords in place of a lexicon's phones",
    },
    "commands.training": {
        "train-words": "train whole-word models by a schedule",
        "train-mono": "train monophones",
        "train-deltas": "train triphones",
        "train-lda-mllt": "train triphones with LDA and MLLT",
        "train-sat": "train speaker-adapted triphones",
        "train-gender": "train gender-dependent models",
        "train-mmi": "train a model further by boosted MMI",
    },
    "commands.alignment": {
        "align-si": "align transcripts",
        "align-fmllr": "align transcripts with speaker adaptation",
        "get-train-ctm": "write alignments as CTM and TextGrid",
    },
    "commands.networks": {
        "train-nnet": "train a network on alignments",
        "train-ctc": "train a network with CTC",
        "train-lfmmi": "train a network with lattice-free MMI",
    },
    "commands.htk": {
        "import-htk": "read an HTK model",
        "export-htk": "write an HTK model",
        "import-htk-feats": "read HTK feature files",
        "export-htk-feats": "write HTK feature files",
    },
    "commands.decoding": {
        "tune-weights": "choose the decoder's weights on held-out speakers",
        "recognize": "print the words in audio files",
        "decode": "recognise and score",
        "decode-fmllr": "recognise with speaker adaptation, and score",
    },
    "commands.tandem": {
        "select-gabor-filters": "choose Gabor filters with the feature-finding network",
        "draw-gabor-filters": "draw a set of Gabor filters",
        "train-tandem": "train a tandem network on phone labels",
    },
    "commands.oracle": {"compare-errors": "count the errors that two systems share"},
    "commands.lombard": {
        "synthesise-lombard": "write the Lombard recipe's synthetic stand-in",
        "cut-an4-words": "cut the Lombard paper's words from AN4, and simulate the style",
        "check-lombard": "check a folder of normal and Lombard words",
        "prepare-lombard": "write the two teams' manifests, the lexicons and the closed set",
        "analyse-lombard": "write the Lombard recipe's own tables and figure",
    },
    "commands.fusion": {"fuse-models": "join a network with the GMM that it was trained from"},
    "commands.isolated_words": {
        "train-discrete": "train HMMs with discrete densities",
        "train-phonemes": "train the models that give phoneme similarities",
        "train-templates": "make word templates of phoneme similarities",
        "decode-templates": "recognise words by their templates, and score",
    },
    "commands.english_ccc": {
        "download-english-ccc": "fetch the English Consistent Confusion Corpus",
        "download-cmudict": "fetch Carnegie Mellon's pronouncing dictionary",
        "check-english-ccc": "check a copy of the English confusion corpus",
        "prepare-english-ccc": "write that corpus's manifest, lexicon and list of terms",
    },
    "commands.speeds": {"perturb-data-dir-speed": "copy a data directory at other speeds"},
    "commands.phones": {
        "get-phone-text": "write a data directory's transcripts as phones",
        "make-phone-graph": "compile a graph for recognising phones",
        "tune-phones": "choose its weights, and count its confusions, on held-out speakers",
        "report-phones": "write the tables of phone recognition",
    },
    "commands.retrieval": {
        "make-index": "make an index of terms from a word list and a lexicon",
        "query": "print the likeliest terms of an index for audio files",
        "retrieve": "find a data directory's utterances in an index",
        "report-queries": "write the tables of retrieval",
    },
    "commands.k2": {
        "check-k2": "make sure that k2 is ready",
        "export-icefall": "write L.pt and HLG.pt",
    },
    "commands.analysis": {
        "check-listeners": "find faults in listeners' files before any training",
        "analyse": "analyse any table of trials, and write its report",
        "measure-spectra": "write the long-term spectra of phonemes and masker",
        "export-published": "write the papers' scores and confusions as tables",
    },
    "commands.perceptual": {
        "split-listeners": "deal listeners or votes into a training and an evaluation panel",
        "train-perceptual": "train on listeners' answers, and recognise",
    },
    "commands.scoring": {
        "score": "score hypotheses",
        "best-wer": "print the best of some %WER lines",
    },
    "commands.report": {
        "report": "write and print a run's results",
    },
    "commands.resynthesis": {
        "train-resynthesis": "learn the map from features to spectral envelopes",
        "resynthesise": "turn features back into WAV files",
        "compare-feats": "print how close two sets of features are",
    },
    "commands.listening": {
        "prepare-listening-test": "write a closed-set listening test",
        "listen": "serve a listening test to one listener's browser",
        "collect-responses": "write a listening test's trials and print its progress",
    },
}
COMMANDS = {
    name: Command(module, summary)
    for module, commands in _BY_MODULE.items()
    for name, summary in commands.items()
}
