"""What the tests of the closed-set corpora share."""

import contextlib
import functools
import http.server
import io
import threading
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from icefall_ext.data.data_dir import read_data_dir
from tests.support import write


def wav(samples, rate):
    content = io.BytesIO()
    soundfile.write(content, samples, rate, "PCM_16", format="WAV")
    return content.getvalue()


@functools.cache
def tone(seconds, rate):
    return wav(0.1 * np.sin(np.arange(round(seconds * rate))), rate)


def by_id(data):
    return {utterance.id: utterance for utterance in read_data_dir(Path(data))}


def lines(path):
    return Path(path).read_text().splitlines()


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def zipped(path, files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return write(path, content.getvalue()).read_bytes()


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """The address of a folder on a loopback server."""
    handler = functools.partial(_Quiet, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
