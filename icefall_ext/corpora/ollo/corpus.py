"""OLLO 2.0: German logatomes in six styles and five dialects, from Oldenburg University."""

from icefall_ext.corpora.definition import lazy

TITLE = "OLLO"
CREDIT = "Recordings: Wesker, Meyer, Wagener, Anemüller, Mertins and Kollmeier (2005)."
ARCHIVES = "ollo"
read = lazy("ollo.reader", "read_ollo")
synthesise = lazy("ollo.standin", "synthesise_ollo")
