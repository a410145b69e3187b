"""Downloads from a server on loopback, and archives."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from icefall_ext.data.download import download, unpack
from icefall_ext.pipeline.errors import UserError
from tests.support import cli, refused, write


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


ARCHIVE = tarred({"an4-main/etc/an4.dic": b"A AH\n"})


@pytest.fixture
def url():
    """Serve the archive to our User-Agent alone, and break off the first transfer."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(
                200 if self.headers["User-Agent"].startswith("icefall-ext/") else 403
            )
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            requests.append(self.path)
            self.wfile.write(ARCHIVE if len(requests) > 1 else ARCHIVE[:50])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/an4.tar.gz"
        server.shutdown()


def test_a_broken_download_leaves_nothing_and_can_be_repeated(url):
    assert "Run again" in refused("download-an4", "--url", url, "download/an4")
    assert not Path("download/an4.tar.gz").exists()
    cli("download-an4", "--url", url, "download/an4")
    assert Path("download/an4/an4-main/etc/an4.dic").read_text() == "A AH\n"
    assert "an incomplete copy of AN4" in refused("check-an4", "download/an4", "data")


@pytest.mark.parametrize("algorithm", [hashlib.md5, hashlib.sha256])
def test_checksums(url, algorithm):
    with pytest.raises(UserError, match="could not download"):
        download(url, Path("file"))
    with pytest.raises(UserError, match="wrong checksum"):
        download(url, Path("file"), algorithm(b"other").hexdigest())
    assert not Path("file").exists()
    write("file", b"a damaged copy")
    assert download(url, Path("file"), algorithm(ARCHIVE).hexdigest()).read_bytes() == ARCHIVE


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped"])
def test_paths_outside_the_folder_are_refused(name):
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr(name, "x")
    for path in (Path("bad.zip"), write("bad.tgz", tarred({name: b"x"}))):
        with pytest.raises(UserError, match="outside its folder"):
            unpack(path, Path("out"))
    assert not Path("escaped").exists()


def test_a_method_that_python_cannot_unpack_is_named():
    with zipfile.ZipFile("large.zip", "w") as archive:
        archive.writestr("a.wav", "x")
        archive.infolist()[0].compress_type = 9  # Deflate64
    with pytest.raises(UserError, match=r"compression method.*Unpack it into a folder"):
        unpack(Path("large.zip"), Path("out"))
