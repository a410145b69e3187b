"""The commands for experiments with listeners: each is the function of its name in a module."""

BY_MODULE = {
    "steps.resynthesis": {
        "train-resynthesis": "learn the map from features to spectral envelopes",
        "resynthesise": "turn features back into WAV files",
        "compare-feats": "print how close two sets of features are",
    },
    "steps.listening": {
        "prepare-listening-test": "write a closed-set listening test",
        "listen": "serve a listening test to one listener's browser",
        "collect-responses": "write a listening test's trials and print its progress",
    },
}
