"""The commands of the thesis's noise-robust systems."""

BY_MODULE: dict[str, dict[str, str]] = {
    "steps.tandem": {
        "select-gabor-filters": "choose Gabor filters with the feature-finding network",
        "draw-gabor-filters": "draw a set of Gabor filters",
        "train-tandem": "train a tandem network on phone labels",
    },
    "steps.oracle": {"compare-errors": "count the errors that two systems share"},
    "steps.discriminative": {"train-mmi": "train a model further by boosted MMI"},
}
