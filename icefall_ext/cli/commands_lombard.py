"""The commands of the Lombard recipe."""

BY_MODULE: dict[str, dict[str, str]] = {
    "steps.lombard": {
        "synthesise-lombard": "write the Lombard recipe's synthetic stand-in",
        "cut-an4-words": "cut the Lombard paper's words from AN4, and simulate the style",
        "check-lombard": "check a folder of normal and Lombard words",
        "prepare-lombard": "write the two teams' manifests, the lexicons and the closed set",
        "analyse-lombard": "write the Lombard recipe's own tables and figure",
    },
    "steps.fusion": {"fuse-models": "join a network with the GMM that it was trained from"},
    "steps.isolated_words": {
        "train-discrete": "train HMMs with discrete densities",
        "train-phonemes": "train the models that give phoneme similarities",
        "train-templates": "make word templates of phoneme similarities",
        "decode-templates": "recognise words by their templates, and score",
    },
}
