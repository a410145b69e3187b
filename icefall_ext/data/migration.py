"""Migrate manifests of format 1, which held headerless files and mixtures only as commands.

Running those commands gives the right samples, but costs a shell or a Python for each utterance.
Nothing that is written today needs this module.
"""

import re
import struct
from functools import lru_cache

import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.data.sources import WAV_HEADER
from icefall_ext.data.utterance import ByteOrder, Mixture, Recording

_WORD = re.compile(r"'[^']*(?:'\\''[^']*)*'")
_FILE = re.compile(rf"(?:printf '(RIF[FX][^']*)'; )?cat ({_WORD.pattern})")
_MIXTURE = re.compile(
    rf"\( (.*) \) \| PYTHONSAFEPATH=1 .* -m icefall_ext\.cli\.mix((?: {_WORD.pattern}){{2,}})"
)


def migrated(name: str, command: str) -> Recording:
    """Return the file or mixture that a command of format 1 stands for, or else the command."""
    if match := _FILE.fullmatch(command):
        if match[1]:
            size, rate, order = _layout(match[1])
            return Recording(name, "file", _unquoted(match[2]), rate, size, byte_order=order)
        return Recording(name, "file", _unquoted(match[2]))
    if match := _MIXTURE.fullmatch(command):
        settings, noise, *process = map(_unquoted, _WORD.findall(match[2]))
        speech = migrated("", match[1])
        mixture = Mixture(speech, Settings(**orjson.loads(settings)), noise, tuple(process))
        return mixture.recording(name)
    return Recording(name, "command", command)


def _unquoted(word: str) -> str:
    return word[1:-1].replace("'\\''", "'")


@lru_cache(maxsize=1 << 16)
def _layout(escaped: str) -> tuple[int, int, ByteOrder]:
    """Return the number of samples, the rate and the byte order in printf's WAV header."""
    header = escaped.encode().decode("unicode_escape").encode("latin-1")
    is_big = header.startswith(b"RIFX")
    fields = struct.unpack((">" if is_big else "<") + WAV_HEADER, header)
    return fields[-1] // 2, fields[6], "big" if is_big else "little"
