"""The table of commands. Each is the function of its name in a module."""

from importlib import import_module
from typing import NamedTuple

from icefall_ext import corpora


class Command(NamedTuple):
    """A command's module within the package, and its line in ``icefall-ext --help``."""

    module: str
    summary: str


_BY_MODULE = {
    "pipeline.installation": {"init": "Write a recipe folder."},
    **{
        f"corpora.{name}.commands": import_module(f"icefall_ext.corpora.{name}").COMMANDS
        for name in corpora.NAMES
    },
    "commands.corpus": {
        "check-corpus": "Report every problem of your own corpus.",
        "prepare-corpus": "Write your own corpus's manifests and lexicon.",
    },
    "commands.folds": {
        "make-folds": "Split a corpus's speakers into training and test sets.",
    },
    "commands.data": {
        "validate-data-dir": "Report a data directory's problems.",
        "fix-data-dir": "Sort a data directory and drop incomplete utterances.",
        "copy-data-dir": "Copy a data directory.",
        "subset-data-dir": "Take part of a data directory.",
        "combine-data": "Combine data directories.",
        "export-data-dir": "Write a data directory for Kaldi or lhotse.",
    },
    "commands.noise": {
        "add-noise": "Write noisy copies of a data directory.",
        "process-audio": "Pass a data directory's audio through your own processing.",
        "export-wavs": "Write a data directory's stimuli as WAV files.",
    },
    "commands.features": {
        "make-feats": "Compute the features of any front end.",
        "make-mfcc": "Compute Kaldi's MFCCs.",
        "make-fbank": "Compute Kaldi's filter bank features.",
        "make-wi007": "Compute the cepstra of ETSI ES 201 108 (WI007).",
        "compute-cmvn-stats": "Write each speaker's CMVN statistics for Kaldi.",
    },
    "commands.lang": {
        "prepare-lang": "Make a lang directory from a lexicon.",
        "make-grammar": "Make a loop, closed set, grammar or n-gram model.",
        "format-lm": "Copy a lang directory and add an ARPA model.",
        "mkgraph": "Compile a decoding graph.",
        "respell-lang": "Put whole words or subwords in place of a lexicon's phones.",
    },
    "commands.training": {
        "train-words": "Train whole-word models by a schedule.",
        "train-mono": "Train monophones.",
        "train-deltas": "Train triphones.",
        "train-lda-mllt": "Train triphones with LDA and MLLT.",
        "train-sat": "Train speaker-adapted triphones.",
        "train-gender": "Train gender-dependent models.",
        "train-mmi": "Train a model further by boosted MMI.",
    },
    "commands.alignment": {
        "align-si": "Align transcripts with the audio.",
        "align-fmllr": "Align transcripts with speaker adaptation.",
        "get-train-ctm": "Write alignments as CTM and TextGrid.",
    },
    "commands.networks": {
        "train-nnet": "Train a network on alignments.",
        "train-ctc": "Train a network with CTC.",
        "train-lfmmi": "Train a network with lattice-free MMI.",
    },
    "commands.htk": {
        "import-htk": "Read an HTK model.",
        "export-htk": "Write an HTK model.",
        "import-htk-feats": "Read HTK feature files.",
        "export-htk-feats": "Write HTK feature files.",
    },
    "commands.decoding": {
        "tune-weights": "Choose the decoder's weights on held-out speakers.",
        "recognize": "Print the words in audio files.",
        "decode": "Decode a data directory and score it.",
        "decode-fmllr": "Decode with speaker adaptation (fMLLR), and score.",
    },
    "commands.tandem": {
        "select-gabor-filters": "Choose Gabor filters with the feature-finding network.",
        "draw-gabor-filters": "Draw a set of Gabor filters.",
        "train-tandem": "Train a tandem network on phone labels.",
    },
    "commands.oracle": {"compare-errors": "Count the errors that two systems share."},
    "commands.fusion": {"fuse-models": "Fuse a network with the GMM that it was trained from."},
    "commands.isolated_words": {
        "train-discrete": "Train HMMs with discrete densities.",
        "train-phonemes": "Train the models that give phoneme similarities.",
        "train-templates": "Make word templates of phoneme similarities.",
        "decode-templates": "Recognise words by their templates, and score.",
    },
    "commands.speeds": {"perturb-data-dir-speed": "Copy a data directory at other speeds."},
    "commands.phones": {
        "get-phone-text": "Write a data directory's transcripts as phones.",
        "make-phone-graph": "Compile a graph for recognising phones.",
        "tune-phones": "Tune phone decoding and count its confusions on held-out speakers.",
        "report-phones": "Write the tables of phone recognition.",
    },
    "commands.retrieval": {
        "make-index": "Make an index of terms from a word list and a lexicon.",
        "query": "Print the likeliest terms of an index for audio files.",
        "retrieve": "Find a data directory's utterances in an index.",
        "report-queries": "Write the tables of retrieval.",
    },
    "commands.k2": {
        "check-k2": "Make sure that k2 is ready.",
        "export-icefall": "Write L.pt and HLG.pt for icefall.",
    },
    "commands.analysis": {
        "check-listeners": "Find faults in listeners' files before any training.",
        "analyse": "Analyse any table of trials, and write its report.",
        "measure-spectra": "Write the long-term spectra of phonemes and masker.",
        "export-published": "Write the papers' scores and confusions as tables.",
    },
    "commands.perceptual": {
        "split-listeners": "Split listeners or votes into a training and an evaluation panel.",
        "train-perceptual": "Train on listeners' answers, and recognise.",
    },
    "commands.scoring": {
        "score": "Score hypotheses.",
        "best-wer": "Print the best of some %WER lines.",
    },
    "commands.report": {
        "report": "Write and print a run's results.",
    },
    "commands.resynthesis": {
        "train-resynthesis": "Learn the map from features to spectral envelopes.",
        "resynthesise": "Turn features back into WAV files.",
        "compare-feats": "Print how close two sets of features are.",
    },
    "commands.listening": {
        "prepare-listening-test": "Write a closed-set listening test.",
        "listen": "Serve a listening test to one listener's browser.",
        "collect-responses": "Write a listening test's trials and print its progress.",
    },
}
COMMANDS = {
    name: Command(module, summary)
    for module, commands in _BY_MODULE.items()
    for name, summary in commands.items()
}
