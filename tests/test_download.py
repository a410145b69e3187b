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


ARCHIVE = tarred({"an4-master/etc/an4.dic": b"A AH\n"})


@pytest.fixture
def url():
    """Of a server that breaks off a transfer from the start, and honours ranges."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(ARCHIVE) - start))
            self.end_headers()
            self.wfile.write(ARCHIVE[start:] if start else ARCHIVE[:50])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/an4.tar.gz"
        server.shutdown()


def test_a_broken_download_resumes(url):
    assert "Run again to resume" in refused("download-an4", "--url", url, "download/an4")
    cli("download-an4", "--url", url, "download/an4")
    assert Path("download/an4/an4-master/etc/an4.dic").read_text() == "A AH\n"
    assert "an incomplete copy of AN4" in refused("check-an4", "download/an4", "data")


def test_checksums(url):
    write("file.partial", ARCHIVE[:10])
    download(url, Path("file"), hashlib.md5(ARCHIVE).hexdigest())
    with pytest.raises(UserError, match="wrong checksum"):
        download(url, Path("file"), "0" * 32)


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
