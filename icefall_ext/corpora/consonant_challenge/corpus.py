"""The Interspeech 2008 Consonant Challenge: 24 English consonants between vowels, in noise."""

from icefall_ext.corpora.consonant_challenge.layout import MD5
from icefall_ext.corpora.definition import lazy

TITLE = "The Consonant Challenge"
CREDIT = "Recordings: Cooke and Scharenborg (2008), CC BY 4.0."
ARCHIVES = "train|test|dev|segmentation|3538223"
URL = "https://zenodo.org/records/3538223/files"
DOWNLOADS = {name: (f"{URL}/{name}?download=1", md5) for name, md5 in MD5.items()}
read = lazy("consonant_challenge.reader", "read_challenge")
synthesise = lazy("consonant_challenge.standin", "synthesise_challenge")
