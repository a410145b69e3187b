"""AURORA 2: connected digits in eight noises, licensed by ELRA."""

from icefall_ext.corpora.definition import lazy

TITLE = "AURORA 2"
CREDIT = "The task and its folders are those of AURORA 2, by Hirsch and Pearce (2000)."
read = lazy("aurora2.reader", "read_aurora2")
synthesise = lazy("aurora2.standin", "synthesise_aurora2")
report_tables = lazy("aurora2.report", "aurora_tables")
