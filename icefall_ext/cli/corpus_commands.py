"""The commands of the closed-set corpora."""

CORPUS_COMMANDS = {
    "steps.ollo": {
        "synthesise-ollo": "write OLLO's synthetic stand-in",
        "check-ollo": "check a copy of OLLO",
        "prepare-ollo": "write OLLO's manifest, lexicons and closed sets",
        "split-ollo": "write one of OLLO's published splits",
        "choose-ollo-speakers": "choose OLLO's representative speakers",
    },
    "steps.consonant_challenge": {
        "synthesise-consonant-challenge": "write the Consonant Challenge's synthetic stand-in",
        "download-consonant-challenge": "fetch the Consonant Challenge",
        "check-consonant-challenge": "check a copy of the Consonant Challenge",
        "prepare-consonant-challenge": "write the Challenge's manifests, lexicons and closed set",
    },
    "steps.hillenbrand": {
        "download-hillenbrand": "fetch Hillenbrand's vowels",
        "check-hillenbrand": "check a copy of Hillenbrand's vowels",
        "prepare-hillenbrand": "write Hillenbrand's manifests, lexicon and closed set",
    },
}
