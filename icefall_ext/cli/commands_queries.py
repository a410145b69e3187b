"""The commands of phone recognition and spoken queries."""

BY_MODULE: dict[str, dict[str, str]] = {
    "steps.english_ccc": {
        "download-english-ccc": "fetch the English Consistent Confusion Corpus",
        "download-cmudict": "fetch Carnegie Mellon's pronouncing dictionary",
        "check-english-ccc": "check a copy of the English confusion corpus",
        "prepare-english-ccc": "write that corpus's manifest, lexicon and list of terms",
    },
    "steps.speeds": {"perturb-data-dir-speed": "copy a data directory at other speeds"},
    "steps.phones": {
        "get-phone-text": "write a data directory's transcripts as phones",
        "make-phone-graph": "compile a graph for recognising phones",
        "tune-phones": "choose its weights, and count its confusions, on held-out speakers",
        "report-phones": "write the tables of phone recognition",
    },
    "steps.retrieval": {
        "make-index": "make an index of terms from a word list and a lexicon",
        "query": "print the likeliest terms of an index for audio files",
        "retrieve": "find a data directory's utterances in an index",
        "report-queries": "write the tables of retrieval",
    },
}
