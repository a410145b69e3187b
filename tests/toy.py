"""A synthetic language of whistles, small enough to train on in a second.

Each phone is two tones. They glide into their neighbours', so context matters, and a speaker
scales all of them.
"""

from pathlib import Path

import numpy as np
import soundfile

from tests.support import cli, table, write

RATE = 8000
TONES = {"a": (700, 1200), "i": (300, 2300), "u": (350, 800), "s": (1800, 3000), "S": (1400, 2600)}
LEXICON = {
    "sa": ["s a"],
    "Si": ["S i"],
    "usi": ["u s i", "u S i"],
    "aSa": ["a S a"],
    "NA": ["i u"],
}


def whistle(words, scale, rng):
    """The samples, and (start, duration, phone) for each phone."""
    tracks, marks = [np.zeros((1200, 3))], []
    for word in words:
        for phone in rng.choice(LEXICON[word]).split():
            length = int(rng.integers(600, 1000))
            marks.append((sum(map(len, tracks)) / RATE, length / RATE, phone))
            tracks.append(np.tile([*TONES[phone], 1], (length, 1)))
        tracks.append(np.zeros((800 * (rng.random() < 0.4), 3)))
    track = np.vstack([*tracks, np.zeros((1200, 3))])
    glide = [np.convolve(column, np.ones(160) / 160, "same") for column in track.T]
    phases = (
        2 * np.pi * np.cumsum(scale * np.array(glide[:2]) / np.maximum(glide[2], 1e-3), 1) / RATE
    )
    return 0.1 * glide[2] * np.sin(phases).sum(axis=0) + rng.normal(0, 0.01, len(track)), marks


def write_toy_data(folder, speakers, each=8):
    """A Kaldi data directory, with the true phones in phones.ctm."""
    folder = Path(folder).absolute()
    (folder / "wav").mkdir(parents=True)
    lines = {name: [] for name in ("wav.scp", "text", "utt2spk", "spk2gender", "phones.ctm")}
    for number in speakers:
        rng, speaker = np.random.default_rng(number), f"spk{number:02d}"
        scale = (1.04 if number % 2 else 0.96) + rng.normal(0, 0.01)
        lines["spk2gender"].append(f"{speaker} {'mf'[number % 2]}")
        for take in range(each):
            name, words = f"{speaker}-{take}", rng.choice(list(LEXICON), rng.integers(1, 5))
            samples, marks = whistle(words, scale, rng)
            soundfile.write(folder / f"wav/{name}.wav", samples, RATE, "PCM_16")
            lines["wav.scp"].append(f"{name} {folder}/wav/{name}.wav")
            lines["text"].append(f"{name} {' '.join(words)}")
            lines["utt2spk"].append(f"{name} {speaker}")
            lines["phones.ctm"] += [
                f"{name} 1 {start} {span} {phone}" for start, span, phone in marks
            ]
    for name, content in lines.items():
        write(folder / name, "\n".join(content) + "\n")
    return folder


def write_toy_dictionary(folder):
    entries = [f"{word} {phones}\n" for word, ways in LEXICON.items() for phones in ways]
    write(Path(folder) / "lexicon.txt", "".join(entries) + "<UNK> SIL\n")
    for name in ("silence_phones.txt", "optional_silence.txt"):
        write(Path(folder) / name, "SIL\n")
    return folder


QUICK = ("--num-iters", 14, "--max-iter-inc", 8, "--realign-iters", "5,6,8,10,12")


def train_toy_ladder(folder):
    train, test = (
        write_toy_data(folder / "train", range(12)),
        write_toy_data(folder / "test", range(20, 26), 5),
    )
    lang = folder / "lang"
    for data in (train, test):
        cli("make-mfcc", data)
    cli("prepare-lang", write_toy_dictionary(folder / "dict"), "<UNK>", folder / "tmp", lang)
    cli("make-grammar", "--loop", lang)
    cli("train-mono", *QUICK, "--totgauss", 60, "--cmvn", "none", train, lang, folder / "mono")
    below = "mono"
    for step, system in (
        ("train-deltas", "tri1"),
        ("train-lda-mllt", "tri2"),
        ("train-sat", "tri3"),
    ):
        cli("align-si", train, lang, folder / below, folder / f"{below}_ali")
        cli(step, *QUICK, 40, 100, train, lang, folder / f"{below}_ali", folder / system)
        below = system
    for system in ("mono", "tri1", "tri2", "tri3"):
        cli("mkgraph", lang, folder / system, folder / system / "graph")


def write_toy_corpus(folder, speakers, each=8):
    """A folder of audio with a table, as a user brings it."""
    folder = write_toy_data(folder, speakers, each)
    genders = table(folder / "spk2gender")
    lines = [
        f"wav/{n}.wav,{text},{n[:5]},{genders[n[:5]]},NA\n"
        for n, text in table(folder / "text").items()
    ]
    for path in [path for path in folder.iterdir() if path.is_file()]:
        path.unlink()
    write(folder / "table.csv", "file,text,speaker,gender,room\n" + "".join(lines))
    return folder
