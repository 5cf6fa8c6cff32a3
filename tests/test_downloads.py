"""Named data sets, against servers on loopback."""

import datetime
import hashlib
import io
import re
import ssl
import zipfile
from pathlib import Path

import pytest
import trustme
from support import real

import helpers as h
from helpers.reading import named
from helpers.reading.coat import load_coat

packed = io.BytesIO()
with zipfile.ZipFile(packed, "w") as archive:
    archive.writestr("ratings.txt", "1 1 2\n1 2 3.5\n2 1 4\n")
ARCHIVE = packed.getvalue()


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    monkeypatch.setenv("RATING_REPORT_CACHE", str(tmp_path / "cache"))

    def point_at(server):
        checksum = f"md5:{hashlib.md5(ARCHIVE).hexdigest()}"
        monkeypatch.setitem(named.DOWNLOADS, "filmtrust", named.Download(server.address, checksum))
        return server

    return point_at


def refused(server, cause, tmp_path):
    with pytest.raises(named.DownloadError, match=f"{cause}.*{server.address} by hand and pass its path") as refusal:
        h.load("filmtrust")
    assert refusal.value.name == "filmtrust"
    assert not list(tmp_path.glob("cache/downloads/*"))


def test_downloads_once(serve, point_at, tmp_path):
    server = point_at(serve(ARCHIVE))
    assert [len(h.load("filmtrust")) for _ in range(2)] == [3, 3]
    assert server.requests == 1
    assert (tmp_path / "cache/downloads/filmtrust.zip").exists()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"content": b"something else"}, "wrong checksum"),
        ({"content": ARCHIVE[:40], "claimed_length": len(ARCHIVE)}, "connection was cut"),
        ({"content": b"gone", "status": 404}, "answered 404"),
    ],
)
def test_bad_answers(serve, point_at, tmp_path, answer, cause):
    refused(point_at(serve(**answer)), cause, tmp_path)


def test_offline(serve, point_at, tmp_path):
    server = point_at(serve(ARCHIVE))
    server.shutdown()
    server.server_close()
    refused(server, "offline", tmp_path)


def test_a_lapsed_certificate(serve, point_at, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", not_after=datetime.datetime(2020, 1, 1)).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    refused(point_at(serve(ARCHIVE, tls=context)), "certificate has lapsed", tmp_path)


def test_a_file_saved_where_the_advice_says_is_found(serve, point_at):
    point_at(serve(b"gone", status=404))
    with pytest.raises(named.DownloadError) as refusal:
        h.load("filmtrust")
    Path(re.search(r"save it as (.*\.zip)", str(refusal.value))[1]).write_bytes(ARCHIVE)
    assert len(h.load("filmtrust")) == 3


def test_coat(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("RATING_REPORT_CACHE", str(tmp_path))
    for name, content in zip(named.COAT, [b"0 5 0\n1 0 0\n", b"0 0 2\n3 0 0\n", b".1 .2 .3\n.4 .5 .6\n"]):
        download = named.Download(serve(content).address, f"md5:{hashlib.md5(content).hexdigest()}")
        monkeypatch.setitem(named.COAT, name, download)
    for source in ("coat", tmp_path / "downloads/coat"):
        chosen, random, propensities = load_coat(source)
        assert chosen.to_frame().to_numpy().tolist() == [[1, 2, 5], [2, 1, 1]]
        assert random.to_frame().to_numpy().tolist() == [[1, 3, 2], [2, 1, 3]]
        assert (propensities.loc[2, 3], h.load(source).fingerprint) == (0.6, chosen.fingerprint)
    (source / "test.ascii").write_text("1 2\n")
    with pytest.raises(ValueError, match="three matrices of one size"):
        load_coat(source)


@pytest.mark.real_data
def test_the_real_coat():
    chosen, random, propensities = load_coat(real("coat"))
    assert (len(chosen), len(random), propensities.shape) == (6960, 4640, (290, 300))
