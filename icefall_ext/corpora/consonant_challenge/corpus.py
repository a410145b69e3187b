"""The Interspeech 2008 Consonant Challenge: 24 English consonants between vowels, in noise."""

from pathlib import Path

from icefall_ext.corpora.definition import lazy
from icefall_ext.pipeline.tables import read_rows

TITLE = "The Consonant Challenge"
CREDIT = "Recordings: Cooke and Scharenborg (2008), CC BY 4.0."
ARCHIVES = "train|test|dev|segmentation|3538223"
URL = "https://zenodo.org/records/3538223/files"
_FILES = read_rows(Path(__file__).with_name("downloads.tsv"), ["file", "md5"])
DOWNLOADS = {row["file"]: (f"{URL}/{row['file']}?download=1", row["md5"]) for row in _FILES}
read = lazy("consonant_challenge.reader", "read_challenge")
synthesise = lazy("consonant_challenge.standin", "synthesise_challenge")
