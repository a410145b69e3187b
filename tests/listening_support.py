"""A small synthetic closed-set task, and a listening test's server beside its tests."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile

from icefall_ext.listening.booth import Booth
from icefall_ext.listening.journal import open_journal
from icefall_ext.listening.plan import Plan
from icefall_ext.listening.server import Server
from tests.support import cli, write

RATE = 8000
WORDS = {"assa": "s", "ascha": "S", "adda": "d", "atta": "t"}


def write_tones(name, words=WORDS, takes=1, seconds=0.05, **conditions):
    """A data directory in which word n is a tone of 200 + 100 n Hz, and sets.tsv for it."""
    ids = {f"{name}-{n}-{take}": (n, w) for n, w in enumerate(words) for take in range(takes)}
    for key, (n, word) in ids.items():
        tone = np.sin(2 * np.pi * (200 + 100 * n) * np.arange(int(seconds * RATE)) / RATE)
        soundfile.write(write(f"{name}/{key}.wav", b""), 0.02 * (n + 1) * tone, RATE, "FLOAT")
        for file, value in {"wav.scp": f"{name}/{key}.wav", "text": word, "utt2spk": name}.items():
            with Path(name, file).open("a") as stream:
                print(key, value, file=stream)
    for condition, values in conditions.items():
        lines = [f"{key} {values[n % len(values)]}\n" for n, key in enumerate(ids)]
        write(f"{name}/utt2{condition}", "".join(lines))
    lines = [f"a_a\t{word}\t{response}\n" for word, response in words.items()]
    write("sets.tsv", "".join(["closed_set\tword\tresponse\n", *lines]))


def prepare(*arguments):
    return cli("prepare-listening-test", "--gap", 0, "sets.tsv", *arguments, "test")


@contextmanager
def serving(listener="ann", directory="test", port=0, practise_again=False):
    directory = Path(directory).absolute()
    with Server(port) as server, open_journal(directory, Plan.read(directory), listener) as journal:
        if practise_again:
            journal.record({"event": "practice"})
        server.booth = Booth(directory, journal)
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield Client(server.server_port)
        finally:
            server.shutdown()
            server.booth.close()


class Client:
    """Does what the page does, and knows only what the page can."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"
        self.received = []

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = {"Content-Type": "application/json", **headers}
        connection.request(
            "GET" if body is None else "POST", path, body and json.dumps(body), headers
        )
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        self.received.append(str(reply.headers).encode() + content)
        return reply.status, content

    @property
    def state(self):
        return json.loads(self.request("/state")[1])

    def send(self, path, **body):
        return self.request(path, {"ticket": self.state["ticket"], **body})

    def answer(self, right=True, words=WORDS):
        """Listen to a trial of tones and respond. Returns the word that was heard."""
        heard = word_in(self.send("/play")[1], words)
        labels = [button["label"] for button in self.state["buttons"]]
        choice = (labels.index(heard) + (not right)) % len(labels)
        assert self.send("/respond", choice=choice, seconds=0.25)[0] == 200
        return heard


def word_in(audio, words=WORDS):
    samples, rate = soundfile.read(BytesIO(audio))
    hertz = np.abs(np.fft.rfft(samples, rate)).argmax()
    return list(words)[round((hertz - 200) / 100)]
