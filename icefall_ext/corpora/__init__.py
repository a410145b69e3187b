"""The corpora, with one folder for each, and the stages 0 and 1 that they share.

A folder is found by its ``corpus.py``, which has the interface of docs/corpus_readers.md. The
public functions of its ``commands.py`` are commands. Those two files import
numpy only once there is work to do. Published figures and phonetic features are TSV files.
"""

from pathlib import Path

NAMES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/corpus.py"))
