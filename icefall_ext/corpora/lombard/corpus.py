"""The 21 confusable words of Applebaum, Hanson and Morin, in normal and in Lombard speech."""

from icefall_ext.corpora.definition import lazy

TITLE = "Normal and Lombard speech"
CREDIT = "The words and the design are those of Applebaum, Hanson and Morin."
read = lazy("lombard.reader", "read_lombard")
synthesise = lazy("lombard.standin", "synthesise_lombard")
