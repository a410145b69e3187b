"""The section 'How this was made': the command, the data and a paragraph on the method."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from icefall_ext import __version__
from icefall_ext.analysis.names import listed, snr_order, with_unit
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.outside.options import TRAINING
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.options import flag_of
from icefall_ext.pipeline.step import invocation
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.files import RUN
from icefall_ext.report.rendering import Section
from icefall_ext.report.results import Result
from icefall_ext.scoring.bootstrap import RESAMPLES

TITLE = "How this was made"
MOST_NAMED = 50  # test speakers
BOOTSTRAP = (
    "M. Bisani and H. Ney (2004). Bootstrap estimates for confidence intervals in ASR performance "
    "evaluation. ICASSP."
)
INFORMATION = [
    "G. A. Miller and P. E. Nicely (1955). An analysis of perceptual confusions among some English "
    "consonants. Journal of the Acoustical Society of America 27, 338-352.",
    "N. X. Vinh, J. Epps and J. Bailey (2010). Information theoretic measures for clusterings "
    "comparison. Journal of Machine Learning Research 11, 2837-2854.",
    "B. T. Meyer (2009). Human and automatic speech recognition in the presence of "
    "speech-intrinsic variations. Doctoral thesis, Oldenburg.",
]


def _version() -> str:
    """Return the release, and in a checkout its commit too."""
    if (ROOT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            git = ["git", "-C", str(ROOT), "describe", "--always", "--dirty= with changes"]
            commit = subprocess.check_output(git, text=True, stderr=subprocess.DEVNULL)
            return f"icefall-ext {__version__}, commit {commit.strip()}"
    return f"icefall-ext {__version__}"


def _own_command() -> str:
    """Return the command of this process, without the folders of absolute paths."""
    return shlex.join(re.sub(r"(^|[,=])/[^,]*/", r"\1path/to/", w) for w in invocation.command)


def _closing(seed: int, day: date) -> list[tuple[str, str]]:
    return [("Seed", str(seed)), ("Software", _version()), ("Date", day.isoformat())]


def _statistics(is_closed: bool) -> str:
    scoring = (
        "Accuracy is the share of reference words or phones less their substitutions, deletions "
        "and insertions, after aligning each hypothesis with its transcript."
    )
    if is_closed:
        scoring = "Each utterance was one trial, answered from a closed set of alternatives."
    text = (
        f"{scoring} The 95% interval of a score is from {RESAMPLES} bootstrap resamples of the "
        "speakers, or of the tokens where there are fewer than five speakers (Bisani and Ney, "
        "2004). Two systems were compared by a two-sided paired t test over the same units, "
        "without a correction for the number of systems."
    )
    if is_closed:
        text += (
            " Transmitted information (Miller and Nicely, 1955) was adjusted for the amount that "
            "shuffled answers transmit (Vinh, Epps and Bailey, 2010). The other analyses of "
            "confusions follow Meyer (2009)."
        )
    return text


def of_analysis(seed: int) -> Section:
    """Return the section for tables of trials from anywhere."""
    facts = [("Command", _own_command()), *_closing(seed, date.today())]
    method = f"The trials were analysed with icefall-ext {__version__}. {_statistics(True)}"
    return Section(TITLE, facts=facts, method=[method, BOOTSTRAP, *INFORMATION])


def _recipe_command(record: Mapping[str, Any], corpus: CorpusFacts) -> str:
    words = [record["script"]]
    if not (record["values"]["corpus"] or corpus.synthetic):
        words += ["--download", "true"]
    for name in record["changed"]:
        words += (
            [flag_of(name), record["values"][name]]
            if record["values"][name] or name != "corpus"
            else []
        )
    return shlex.join(words)


def _split(exp: Path, results: Sequence[Result], noun: str) -> Iterator[tuple[str, str]]:
    """Describe the first system's training set, and what the systems were tested on."""
    with suppress(UserError, OSError):  # A report may be made by hand, or after its data is gone.
        plan = read_rows(exp / "plan.tsv", ["system", "fold", "train"])
        trained = [result.system for result in results if result.train != TRAINING]
        plan = [row for row in plan if row["system"] in trained[:1]]
        if plan:
            utterances = read_data_dir(exp.parent / plan[0]["train"])
            speakers = {re.sub(r"^sp[\d.]+-", "", utterance.speaker) for utterance in utterances}
            text = (
                f"{len(utterances)} utterances of {len(speakers)} speakers, for {plan[0]['system']}"
            )
            if (folds := len({row["fold"] for row in plan})) > 1:
                text += f" in the first of {folds} folds. Scores pool the folds"
            yield "Training", f"{text}."
    counts = results[0].tests
    tested = sorted({key.speaker for key in counts.keys})
    sizes = sorted({int(total) for total in counts.totals()[:, 0]})
    size = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
    names = f": {', '.join(tested)}" if len(tested) <= MOST_NAMED else ""
    yield "Test", f"{size} {noun} in each condition, of {len(tested)} speakers{names}."


def _noise(results: Sequence[Result], values: Mapping[str, str]) -> str:
    snrs = sorted({snr for result in results for snr in result.counts.snrs}, key=snr_order)
    if not (noisy := [with_unit(snr) for snr in snrs if not snr_order(snr)[1]]):
        return "No noise was added."
    maskers = listed(list(dict.fromkeys(result.noise for result in results if result.noise)))
    source = f"mixed with the noise {maskers}" if maskers else "in the corpus's own noises"
    rule = f", by the SNR rule '{values['snr_rule']}'" if maskers and "snr_rule" in values else ""
    quiet = " It was also tested without noise." if len(noisy) < len(snrs) else ""
    return f"The test speech was {source}, at {listed(noisy)} SNR{rule}.{quiet}"


def of_run(
    corpus: CorpusFacts, exp: Path, results: Sequence[Result], is_closed: bool, seed: int
) -> Section:
    """Return the section for a run, with all that its recipe recorded."""
    record = read_json(exp / RUN) if (exp / RUN).exists() else {}
    values, abouts = record.get("values", {}), record.get("systems", {})
    name = corpus.display_name or "an unnamed corpus"
    data = f"A {STAND_IN}: {name}." if corpus.synthetic else f"{name}. {corpus.credit}".strip()
    facts = [("Command", _recipe_command(record, corpus) if record else _own_command())]
    facts.append(("Corpus", data + (" CORPUS is its folder." if values.get("corpus") else "")))
    if "split" in values:
        facts.append(("Split", f"--split {values['split']}"))
    noise = _noise(results, values)
    facts += [
        *_split(exp, results, "trials" if is_closed else f"{results[0].unit}s"),
        ("Noise", noise),
    ]
    systems = []
    for system in dict.fromkeys(result.system for result in results):
        own = [result for result in results if result.system == system]
        parts = {"features": "Front end", "train": "Training set", "process": "Processing"}
        details = [
            f"{heading}: {', '.join(names)}."
            for label, heading in parts.items()
            if (names := list(dict.fromkeys(filter(None, (getattr(r, label) for r in own)))))
        ]
        facts.append((system, " ".join([abouts.get(system, ""), *details]).strip()))
        about = abouts.get(system, "").rstrip(".")
        about = re.sub(r"^[A-Z](?=[a-z ])", lambda match: match[0].lower(), about)
        about += "; features: " if about else "features: "
        systems.append(f"{system} ({about}{listed(list(dict.fromkeys(r.features for r in own)))})")
    facts += _closing(seed, date.fromtimestamp((exp / "results.tsv").stat().st_mtime))
    method = (
        f"With icefall-ext {__version__}, we tested {listed(systems)} on "
        f"{f'a {STAND_IN} for ' if corpus.synthetic else ''}{name}. "
        f"{'' if corpus.synthetic else corpus.credit} {noise} {_statistics(is_closed)}"
    )
    references = [BOOTSTRAP, *(INFORMATION if is_closed else [])]
    return Section(TITLE, facts=facts, method=[method, *references], listings=_listings(record))


def of_own_method(corpus: CorpusFacts, exp: Path, method: Sequence[str]) -> Section:
    """Return the section for a recipe without scores, given its paragraph and references."""
    record = read_json(exp / RUN) if (exp / RUN).exists() else {}
    facts = [("Command", _recipe_command(record, corpus) if record else _own_command())]
    facts += [*record.get("systems", {}).items()]
    facts += _closing(int(record.get("values", {}).get("seed", 0)), date.today())
    return Section(TITLE, facts=facts, method=method, listings=_listings(record))


def _listings(record: Mapping[str, Any]) -> dict[str, str]:
    if not record:
        return {}
    lines = [f"{flag_of(option)} {shlex.quote(text)}" for option, text in record["values"].items()]
    texts = (f"# {file}\n{text}" for file, text in record["listings"].items())
    listings = {
        "All options, the defaults included": "\n".join(lines),
        "The recipe and its settings": "\n\n".join(texts),
    }
    if sums := [f"{file}  {checksum}" for file, checksum in record["checksums"].items()]:
        listings["Further files of the recipe and its options"] = "\n".join(sums)
    return listings
