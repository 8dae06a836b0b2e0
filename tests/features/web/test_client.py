import gzip
import ssl
import subprocess
import threading

import pytest

from agentic_workspace.errors import Refusal
from agentic_workspace.features.web import client, urls
from agentic_workspace.features.web.guard import Guard
from tests.support import needs


def get(address, guard=None, seconds=30, size=100_000, **limits):
    return client.get(urls.parse(address), guard or Guard(private=True), client.Limits(seconds, size, **limits))


def test_the_checked_address_is_the_one_connected_to(site, private_site, names):
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    names["docs.test"] = lambda: next(answers)
    site.page("/a", "first")
    assert get(f"http://docs.test:{site.port}/a", Guard()).body == b"first"
    assert site.visits[0].headers["host"] == f"docs.test:{site.port}"
    assert next(answers) == ["127.0.0.2"], "the name is looked up only once"


def test_each_redirect_is_judged(site, private_site, names):
    names["inner.test"] = ["127.0.0.2"]
    for target in (private_site.url, f"http://inner.test:{private_site.port}", "file:///nothing"):
        site.redirect("/b", target)
        with pytest.raises(Refusal, match=r"NOT_ALLOWED: 127\.0\.0\.1 redirects"):
            get(site.redirect("/a", "b"), Guard())
    assert private_site.connections == 0


def test_a_redirect_cannot_leave_the_allowlist(site, names):
    names["docs.test"] = names["other.test"] = ["127.0.0.1"]
    site.redirect("/a", f"http://other.test:{site.port}/b")
    with pytest.raises(Refusal, match="not among the allowed"):
        get(f"http://docs.test:{site.port}/a", Guard(("docs.test",), private=True))
    assert site.count("/b") == 0


def test_redirects_end(site):
    with pytest.raises(Refusal, match="more than 10 times"):
        get(site.redirect("/a", "/a"))
    assert site.count("/a") == 11


def test_the_size_cap_counts_decompressed_bytes(site):
    assert get(site.page("/a", gzip.compress(b"a" * 100_000), Content_Encoding="gzip")).body == b"a" * 100_000
    with pytest.raises(Refusal, match="TOO_LARGE"):
        get(site.page("/a", gzip.compress(b"a" * 20_000_000), Content_Encoding="gzip"))
    with pytest.raises(Refusal, match="UNAVAILABLE"):
        get(site.page("/a", b"not gzip", Content_Encoding="gzip"))


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off(site, start):
    def drip(handler):
        handler.wfile.write(start)
        while not site.closing.wait(0.02):
            handler.wfile.write(b"a")

    site.pages["/a"] = drip
    with pytest.raises(Refusal, match="TIMEOUT"):
        get(site.url + "/a", seconds=0.3)


def test_a_hanging_look_up_is_cut_off_and_a_call_can_be_cancelled(site, names):
    names["slow.test"] = lambda: site.closing.wait(30) and []
    with pytest.raises(Refusal, match="TIMEOUT"):
        get("http://slow.test", seconds=0.2)
    cancelled = threading.Event()
    site.pages["/a"] = lambda handler: (cancelled.set(), site.closing.wait(30))
    with pytest.raises(Refusal, match="cancelled"):
        get(site.url + "/a", cancelled=cancelled)


def test_a_proxy_in_the_environment_is_not_used(site, sites, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", (proxy := sites()).url)
    monkeypatch.setenv("NO_PROXY", "")
    assert get(site.page("/a", "direct")).body == b"direct" and not proxy.connections


@needs("openssl")
def test_a_certificate_is_checked_against_the_name(sites, names, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=docs.test -addext subjectAltName=DNS:docs.test"
    (config := tmp_path / "config").write_text("[req]\ndistinguished_name = name\n[name]\n")
    files = ["-config", config, "-keyout", key, "-out", certificate]
    subprocess.run([*words.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    (secure := sites(tls=tls)).page("/", "safe")
    names["docs.test"] = names["other.test"] = ["127.0.0.1"]
    with pytest.raises(Refusal, match=r"(?i)certificate"):
        get(f"https://docs.test:{secure.port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert get(f"https://docs.test:{secure.port}").body == b"safe"
    with pytest.raises(Refusal, match=r"(?i)certificate"):
        get(f"https://other.test:{secure.port}")
