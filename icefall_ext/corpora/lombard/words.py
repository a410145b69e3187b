"""The 21 confusable words of Applebaum, Hanson and Morin's table 1, and the styles they come in."""

VOWEL_CLASSES = {
    "IY": "b c d e g p t v z three".split(),
    "OW": "oh no go".split(),
    "EY": "a j k".split(),
    "EH": "f s x m n".split(),
}
CLASS_OF = {word: name for name, words in VOWEL_CLASSES.items() for word in words}
_PHONES = (
    "B IY, S IY, D IY, IY, JH IY, P IY, T IY, V IY, Z IY, TH R IY, OW, N OW, G OW, "
    "EY, JH EY, K EY, EH F, EH S, EH K S, EH M, EH N"
)
PRONUNCIATIONS = dict(zip(CLASS_OF, map(str.split, _PHONES.split(",")), strict=True))
_SPELLINGS = {"3": "three", "o": "oh"}

NORMAL, LOMBARD, SIMULATED = STYLES = "normal", "lombard", "simulated_lombard"
COLUMNS = ("file", "word", "speaker", "gender", "style")
TABLE = "words.tsv"  # in the corpora that we write
AN4_MARK = "CUT_FROM_AN4.txt"
TEAMS = ("a", "b")


def word_of(text: str) -> str | None:
    """Return the one of the 21 words that this text spells, or None."""
    word = _SPELLINGS.get(text.lower(), text.lower())
    return word if word in CLASS_OF else None
