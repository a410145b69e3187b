"""The table of commands. Each is the function of its name in a module."""

import re

from icefall_ext.pipeline.installation import PACKAGE

_BY_MODULE = {
    "pipeline.installation": "init",
    "pipeline.jobs": "run-jobs",
    "commands.corpus": "check-corpus prepare-corpus",
    "commands.folds": "make-folds",
    "commands.data": "validate-data-dir fix-data-dir copy-data-dir "
    "subset-data-dir combine-data export-data-dir utt2spk-to-spk2utt",
    "commands.noise": "add-noise process-audio export-wavs perturb-data-dir-speed",
    "commands.features": "make-feats make-mfcc make-fbank make-wi007 compute-cmvn-stats",
    "commands.lang": "prepare-lang make-grammar measure-perplexity format-lm mkgraph "
    "respell-lang validate-lang make-denlats",
    "commands.pron_probs": "get-prons dict-dir-add-pronprobs",
    "commands.rescoring": "build-const-arpa-lm lmrescore lmrescore-const-arpa",
    "commands.training": "train-words train-mono train-deltas "
    "train-lda-mllt train-sat train-gender train-mmi train-vts",
    "commands.alignment": "align-si align-fmllr get-train-ctm",
    "commands.aligning": "align find-bad-utts",
    "commands.inspection": "show-model show-tree show-alignments",
    "commands.networks": "train-nnet train-ctc train-lfmmi fuse-models",
    "commands.htk": "import-htk export-htk import-htk-feats export-htk-feats",
    "commands.decoding": "tune-weights recognize decode decode-si decode-fmllr",
    "commands.outside": "decode-outside",
    "commands.tandem": "select-gabor-filters draw-gabor-filters train-tandem",
    "commands.oracle": "compare-errors",
    "commands.isolated_words": "train-discrete train-phonemes train-templates decode-templates",
    "commands.phones": "get-phone-text make-phone-graph tune-phones report-phones",
    "commands.retrieval": "make-index query retrieve rank-terms report-queries",
    "commands.k2": "check-k2 export-icefall",
    "commands.analysis": "check-listeners analyse measure-spectra export-published",
    "commands.perceptual": "split-listeners train-perceptual",
    "commands.thresholds": "find-thresholds find-outside-thresholds",
    "commands.scoring": "score best-wer",
    "commands.report": "report",
    "commands.resynthesis": "train-resynthesis resynthesise compare-feats",
    "commands.listening": "prepare-listening-test listen collect-responses",
}
COMMANDS = {name: module for module, names in _BY_MODULE.items() for name in names.split()}
# Every public function of a corpus's commands.py is a command. Reading them imports nothing.
for _path in sorted(PACKAGE.glob("corpora/*/commands.py")):
    for _name in re.findall(r"(?m)^def ([a-z]\w*)", _path.read_text(encoding="utf-8")):
        COMMANDS[_name.replace("_", "-")] = f"corpora.{_path.parent.name}.commands"
