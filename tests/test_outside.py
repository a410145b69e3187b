"""Recognisers built elsewhere: users' functions, their text, and models through transformers."""

import json
import shutil
from collections import Counter
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

from icefall_ext.audio.filters import resampled
from icefall_ext.data.espeak import Voice, synthesiser
from icefall_ext.outside.bias import fit_bias
from icefall_ext.outside.options import OutsideOptions
from icefall_ext.outside.recogniser import load_recogniser
from icefall_ext.pipeline.errors import UserError
from icefall_ext.scoring.alternatives import AlternativeScores
from icefall_ext.scoring.normalisation import AlternativeMatcher, Normaliser
from icefall_ext.scoring.options import ALTERNATIVES
from tests.support import cli, redone, refused, rows, shell, table, wer, write
from tests.test_plans import outputs, planned
from tests.toy import write_toy_corpus

DIGITS = "zero oh one two three four five six seven eight nine"
DATES = f"{DIGITS} twenty nineteen sixty may third r u b rubout".upper()


@pytest.mark.parametrize(
    ("vocabulary", "text", "reference", "words"),
    [
        (DIGITS, " One, two... [BLANK_AUDIO] (wind)", "one two", "one two"),
        (DIGITS, "1-2-3, 45.", "one", "one two three four five"),
        (DIGITS, "4,015", "four oh one five", "four oh one five"),
        (DIGITS, "700 9", "six zero oh nine", "seven zero oh nine"),
        (DIGITS, "0 O", "one oh", "zero oh"),
        (DIGITS, "10", "", "one zero"),
        (DIGITS, "zero for", "oh four", "zero for"),  # Words that were written out stay errors.
        (DATES, "May 3rd, 1965", "MAY", "MAY THIRD NINETEEN SIXTY FIVE"),
        (DATES, "25", "TWO FIVE", "TWO FIVE"),
        (DATES, "25", "TWO SIX", "TWENTY FIVE"),
        (DATES, "Rub R-U-B", "R U B", "R U B R U B"),
        (DATES, "rub", "R U", "RUB"),
        ("0 1 2 12", "Two, 12; 01", "2 12 0 1", "2 12 0 1"),
        ("0 1 2", "12", "1 2", "1 2"),
        ("S s <UNK> don't", "s S <UNK> Don’t", "S s", "s S <UNK> don't"),
        ("पानी straße", "पानी। STRASSE", "पानी", "पानी straße"),
        (DIGITS, "♪ ' " + "9" * 5000, "", "nine " * 5000),
    ],
)
def test_text_is_written_as_the_references_are(vocabulary, text, reference, words):
    assert Normaliser(vocabulary.split())(text, reference.split()) == words.split()


def test_text_finds_its_alternative_unless_two_would_fit():
    match = AlternativeMatcher(["whod", "7", "turn left", "aSa", "asa"])
    texts = ["Who'd?", "Seven.", "Turn-left [noise]", "aSa", "ASA", "who", ""]
    assert list(map(match, texts)) == ["whod", "7", "turn left", "aSa", "", "", ""]


def test_a_bias_is_found_whatever_the_shares_of_the_tokens():
    rng, bias = np.random.default_rng(0), np.array([6.0, -6, 0, 0])
    presented = np.repeat([0, 1, 2], [400, 40, 100])
    scores = 3 * np.eye(4)[presented] + rng.normal(0, 1.5, (540, 4)) + bias
    found = fit_bias(scores + rng.normal(0, 9, (540, 1)), presented)
    assert found[:3] - found[2] == pytest.approx(bias[:3], abs=0.7)


@pytest.fixture
def closed(toy):
    shutil.copytree(toy / "lang", "lang", ignore=shutil.ignore_patterns("G.fst", ".steps"))
    texts = sorted(set(table(toy / "test/text").values()))
    cli("make-grammar", "--closed-set", write("set.txt", "\n".join(texts)), "lang")
    return texts


def function(body):
    write("f.py", f"def f(samples, rate, alternatives):\n    return {body}\n")
    return "f.py:f"


@pytest.mark.parametrize(
    "body",
    [
        "[-abs(n - 2) for n in range(len(alternatives))]",
        "{text: float(text == alternatives[2]) for text in reversed(alternatives)}",
        "alternatives.pop(2).title() + '.' if rate == 8000 and abs(samples).max() < 1 else ''",
    ],
)
def test_a_function_answers_a_closed_set_with_scores_or_words(toy, closed, body):
    cli("decode-outside", function(body), "lang", toy / "test", "f/decode")
    trials = rows("f/decode/trials.tsv")
    assert len(trials) == 30 and {trial["response"] for trial in trials} == {closed[2]}
    stored = AlternativeScores.read(Path("f/decode", ALTERNATIVES))
    assert stored.alternatives == closed and set(stored.scores.argmax(axis=1)) == {2}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[1, 2]", "a score for each of the"),
        ("['sa'] * len(alternatives)", "It returned ['sa',"),
        ("[float('nan')] * len(alternatives)", "NaN"),
        ("{}", "It gave none for"),
        ("None", "returned nothing"),
        ("1 / 0", "failed in line 2: ZeroDivisionError"),
    ],
)
def test_a_functions_fault_is_named_with_its_utterance(toy, closed, body, message):
    error = refused("decode-outside", function(body), "lang", toy / "test", "f/decode")
    assert message in error and error.startswith("spk")


def test_free_text_is_scored_and_redone_when_the_functions_own_file_changes(toy):
    write("answer.txt", "Usi!")
    call = ("decode-outside", function("alternatives or open('answer.txt').read()"))
    call += (toy / "lang", toy / "test", "f/decode")
    cli(*call)
    texts = [text.split() for text in table(toy / "test/text").values()]
    right = sum("usi" in words for words in texts) / sum(map(len, texts))
    assert wer("f/decode") == pytest.approx(100 - 100 * right, abs=0.01)
    assert redone(cli(*call)) == []
    write("answer.txt", "")
    cli(*call)
    assert wer("f/decode") == 100


def test_each_test_is_planned_once_whatever_the_front_ends_and_training():
    for folder in ("my models", "other"):
        write(f"{folder}/asr.py", "")
    systems = "hf:openai/whisper-tiny,my models/asr.py:mono, other/asr.py:mono"
    grid = ("--snrs=5,clean", "--training=clean,multi", "--features=mfcc,plp")
    commands = planned("egs/ollo/run.sh", "--systems", systems, *grid, "--noise=babble,talker")
    assert outputs(commands, "decode_outside.sh") == outputs(commands, "score.sh")
    assert outputs(commands, "score.sh") == [
        f"exp/{name}/decode_test_{test}"
        for name in ("whisper-tiny", "asr-mono", "mono-2")
        for test in ("5", "clean", "5_talker", "clean_talker")
    ]
    first, *others = (words for words in commands if words[0] == "steps/decode_outside.sh")
    assert first[-5:-1] == [
        "data/mfcc/1/train_5",
        "hf:openai/whisper-tiny",
        "data/lang",
        "data/mfcc/1/test_5",
    ]
    assert others[3][-4] == f"{Path.cwd()}/my models/asr.py:mono"
    assert not outputs(commands, "decode.sh")


@pytest.mark.slow
def test_a_function_and_a_file_from_elsewhere_join_a_recipe_with_folds():
    cli("init", "r")
    write("r/conf/mono.conf", "num_iters=6\nmax_iter_inc=4\nrealign_iters=2,4\ntotgauss=40\n")
    write_toy_corpus("corpus", range(4), each=5)
    script = Path("r/run.sh").absolute()
    assert "f.py does not exist" in shell(script, "--systems", "f.py:f", ok=False)
    flags = ("--corpus", "corpus", "--grammar", "closed", "--split", 2)
    shell(script, *flags, "--systems", f"mono,{function('alternatives[0]')}", "--stop-stage", 7)
    for fold, ending in (("1", ""), ("2", "_2")):
        cli("export-data-dir", f"r/data/split/{fold}/test", fold)
        lines = [f"{name} {text}.\n" for name, text in table(f"{fold}/text").items()]
        write(f"r/exp/cloud{ending}/decode_test_clean/hyp.txt", "".join(lines))
    printed = shell(script, "--stage", 8, cwd="/")
    results = [(row["system"], row["train"], row["N"]) for row in rows("r/exp/results.tsv")]
    assert results == [("mono", "clean", "20"), ("f", "unknown", "20"), ("cloud", "unknown", "20")]
    assert "cannot know what f and cloud were trained on" in printed
    trials = rows("r/exp/trials.tsv")
    assert [trial["responder"] for trial in trials].count("cloud") == 20
    assert all(t["response"] == t["presented"] for t in trials if t["responder"] == "cloud")
    assert redone(shell(script, "--stage", 7)) == []


@pytest.fixture(scope="module")
def spoken():
    """A synthetic sentence, at a rate that is not the models'."""
    with synthesiser(0) as espeak:
        return espeak.say("Good morning.", Voice("en-us", 140), 22050).astype(np.float32), 22050


@pytest.mark.slow
def test_whispers_likelihoods_are_those_of_its_own_forward_pass(spoken, monkeypatch):
    import torch
    import transformers

    from icefall_ext.outside import whisper

    name, alternatives = "openai/whisper-tiny", ["good", "GOOD MORNING", "good evening", "bed"]
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    processor = transformers.AutoProcessor.from_pretrained(name)
    tokenizer, wave = processor.tokenizer, resampled(*spoken, 16000)
    tokenizer.set_prefix_tokens("en", "transcribe", False)
    endings = tokenizer.convert_tokens_to_ids(["<|endoftext|>", *whisper.ENDINGS])
    with torch.inference_mode():
        mel = processor(wave, sampling_rate=16000, return_tensors="pt").input_features
        heard = model.model.encoder(mel)

        def log_prob(text):
            ids = torch.tensor(tokenizer(f" {text}").input_ids[:-1])
            found = model(encoder_outputs=heard, decoder_input_ids=ids[None]).logits[0]
            found = found.log_softmax(1)
            return found[3:-1].gather(1, ids[4:, None]).sum() + found[-1, endings].logsumexp(0)

        forms = str.lower, str.capitalize, str.upper
        expected = [logsumexp([log_prob(f(text)) for f in forms]) for text in alternatives[:2]]
    recogniser = load_recogniser(f"hf:{name}")
    (exact,) = recogniser.answers([spoken], alternatives)
    assert exact[:2] == pytest.approx(expected, abs=0.01) and exact.argmax() == 1
    assert recogniser.answers([spoken], None)[0].lower().startswith("good morning")
    with pytest.raises(UserError, match="at most 30 s"):
        recogniser.answers([(np.zeros(31 * 8000, "f"), 8000)], alternatives)

    thinned = load_recogniser(f"hf:{name}", OutsideOptions(padding_frames=100))
    (close,) = thinned.answers([spoken], alternatives)
    assert close == pytest.approx(exact, abs=1.5)
    monkeypatch.setattr(whisper, "LARGEST_EXACT_TREE", 0)
    (pruned,) = thinned.answers([spoken], alternatives)
    assert pruned[1] == pytest.approx(close[1], abs=0.01) and pruned.argmax() == 1


@pytest.mark.slow
@pytest.mark.parametrize("norm", ["group", "layer"])
def test_a_ctc_models_likelihoods_sum_its_paths_in_any_batch(norm):
    import torch
    import transformers as t

    torch.manual_seed(0)
    letters = ["<pad>", "|", "A", "B", "<unk>"]
    write("m/vocab.json", json.dumps({letter: n for n, letter in enumerate(letters)}))
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    sizes |= {"hidden_size": 16, "conv_dim": (8,) * 7, "vocab_size": 5, "initializer_range": 0.5}
    model = t.Wav2Vec2ForCTC(t.Wav2Vec2Config(feat_extract_norm=norm, **sizes)).eval()
    extractor = t.Wav2Vec2FeatureExtractor(return_attention_mask=norm == "layer")
    for part in (model, extractor, t.Wav2Vec2CTCTokenizer("m/vocab.json")):
        part.save_pretrained("m")
    signals = [
        (np.random.default_rng(n).normal(size=n).astype("f"), 16000) for n in (1700, 4000, 9)
    ]
    with torch.inference_mode():
        inputs = extractor(signals[0][0], sampling_rate=16000, return_tensors="pt")
        probs = model(**inputs).logits[0].softmax(1).numpy()
    sums = Counter()
    for path in product(range(4), repeat=len(probs)):
        text = "".join(letters[k] for k, _ in groupby(path) if k > 1)
        sums[text.lower()] += probs[range(len(probs)), path].prod()

    spellings = write("spellings.txt", "x ba\nx b\n")
    recogniser = load_recogniser("hf:m", OutsideOptions(spellings=spellings))
    alternatives = ["a", "A B", "x", "abababab"]
    together = recogniser.answers(signals, alternatives)
    expected = [sums["a"], sums["ab"], sums["ba"] + sums["b"]]
    assert np.exp(together[0][:3]) == pytest.approx(expected, rel=1e-3)
    for signal, scores in zip(signals, together, strict=True):
        assert np.isfinite(scores).all()
        assert recogniser.answers([signal], alternatives)[0] == pytest.approx(scores, abs=0.01)
    with pytest.raises(UserError, match=r"(?s)lacks letters.*abc"):
        recogniser.answers(signals, ["a", "abc"])
