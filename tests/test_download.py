import gzip
import hashlib
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest

from omistrat.catalog.xena import addresses
from omistrat.data import download as downloading
from omistrat.data.download import download
from omistrat.errors import UserError
from support import serving

PLAIN = b"sample\t" + np.random.default_rng(0).bytes(400_000)
PACKED, OTHER = gzip.compress(PLAIN), PLAIN[::-1].replace(b"<", b"x")


def reply(status=200, body=b"", cut=False, ranges=True, tag="v1", **headers):
    def send(request):
        start, code = 0, status
        if status == 200 and ranges and "Range" in request.headers:
            start, code = int(request.headers["Range"][6:-1]), 206
        request.send_response(code)
        extra = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if code == 206 else {}
        for name, value in ({"Content-Length": len(body) - start, "ETag": tag} | extra | headers).items():
            request.send_header(name, str(value))
        request.end_headers()
        request.wfile.write(body[start : len(body) // 2 if cut else None])

    return send


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "BACK_OFF", 0)

    def run(*replies, as_proxy=False):
        class Scripted(BaseHTTPRequestHandler):
            def do_GET(self):
                run.requests.append((self.path, self.headers.get("Range")))
                replies[min(len(run.requests), len(replies)) - 1](self)

            def log_message(self, *_):
                pass

        with serving(Scripted) as address, serving(tmp_path) as empty:
            monkeypatch.setenv("no_proxy", "" if as_proxy else "127.0.0.1")
            monkeypatch.setenv("http_proxy", address)
            run.record = download(
                addresses("tcga", "a/b+c", empty if as_proxy else address), tmp_path / "file", tmp_path / "partial"
            )
        assert [path.name for path in tmp_path.iterdir()] == ["file"]
        return (tmp_path / "file").read_bytes()

    run.requests = []
    return run


def test_addresses_follow_the_official_order():
    storage, host = (
        "https://gdc-hub.s3.us-east-1.amazonaws.com/download/a%2Fb%2Bc",
        "https://gdc.xenahubs.net/download/a%2Fb%2Bc",
    )
    assert addresses("gdc", "a/b+c") == [f"{storage}.gz", storage, f"{host}.gz", host]


@pytest.mark.parametrize("refusal", [reply(403), reply(404), reply(body=b"\n<!DOCTYPE html><h1>Oops</h1>"), reply()])
def test_a_refusal_or_error_page_moves_on_to_the_next_address(fetch, refusal):
    assert fetch(refusal, reply(body=PLAIN)) == PLAIN
    assert [path for path, _ in fetch.requests] == ["/download/a%2Fb%2Bc.gz", "/download/a%2Fb%2Bc"]
    assert (fetch.record["sha256"], fetch.record["bytes"]) == (hashlib.sha256(PLAIN).hexdigest(), len(PLAIN))


def test_busy_servers_are_tried_again_and_redirects_followed(fetch):
    assert fetch(reply(429), reply(504), reply(302, Location="/moved"), reply(body=PACKED)) == PACKED
    assert fetch.requests[-1][0] == "/moved"


def test_a_cut_transfer_resumes(fetch):
    assert fetch(reply(body=PACKED, cut=True), reply(body=PACKED)) == PACKED
    assert int(fetch.requests[1][1][6:-1]) > 100_000


def test_a_server_that_ignores_range_starts_again(fetch):
    assert fetch(reply(404), reply(body=PLAIN, cut=True), reply(body=PLAIN, ranges=False)) == PLAIN


def test_a_file_that_changed_between_tries_is_not_spliced(fetch):
    assert fetch(reply(404), reply(body=PLAIN, cut=True), reply(body=OTHER, tag="v2")) == OTHER


@pytest.mark.parametrize("damaged", [PACKED[:200_000], PACKED[:-8] + bytes(8)], ids=["short", "checksum"])
def test_damaged_gzip_is_never_accepted(fetch, tmp_path, damaged):
    with pytest.raises(UserError, match="damaged gzip"):
        fetch(reply(body=damaged))
    assert not (tmp_path / "file").exists()


def test_a_stalled_server_times_out(fetch, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT", 0.2)
    assert fetch(lambda request: request.rfile.read(1), reply(body=PACKED)) == PACKED


def test_a_proxy_from_the_environment_is_used(fetch):
    assert fetch(reply(body=PACKED), as_proxy=True) == PACKED
    assert fetch.requests[0][0].startswith("http://127.0.0.1")


def test_a_host_with_only_the_older_cipher_serves_if_its_certificate_is_trusted(tmp_path, monkeypatch):
    made = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test"
    subprocess.run([*made.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers("AES128-GCM-SHA256")
    (tmp_path / "table").write_bytes(PLAIN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path, tls) as address:
        with pytest.raises(UserError, match="SSLError"):
            download([f"{address}/table"], tmp_path / "file", tmp_path / "partial")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "certificate"))
        download([f"{address}/table"], tmp_path / "file", tmp_path / "partial")
    assert (tmp_path / "file").read_bytes() == PLAIN
