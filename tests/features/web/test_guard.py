"""Nothing here connects: the guard is only asked."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.errors import Refusal
from agentic_workspace.features.web import urls
from agentic_workspace.features.web.guard import Guard

PRIVATE = """
127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0x7F.1 0177.0.0.01 017700000001 127.0.0.1. %31%32%37.0.0.1
１２７。０。０。１ 0 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.192 198.18.0.1
224.0.0.1 255.255.255.255
localhost LOCALHOST. app.localhost [::1] [::] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:a00:1] [::127.0.0.1]
[fe80::1] [fe80::1%25eth0] [fd00::1] [fec0::1] [ff02::1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1]
"""


def verdict(address, guard=None):
    try:
        url = urls.parse(address)
        return (guard or Guard()).addresses(url.host, url.port)
    except Refusal as refusal:
        return refusal.code


def test_no_spelling_of_a_private_address_passes():
    assert {host: code for host in PRIVATE.split() if (code := verdict(f"http://{host}/")) != "NOT_ALLOWED"} == {}
    assert all(isinstance(verdict(f"http://{host}/", Guard(private=True)), list) for host in PRIVATE.split())


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_a_public_name_gives_the_addresses_to_connect_to(names, address):
    names["docs.test"] = [address]
    assert verdict("https://docs.test") == [address]


def test_one_private_answer_refuses_the_name(names):
    names["docs.test"] = ["93.184.216.34", "10.0.0.1"]
    assert verdict("https://docs.test") == "NOT_ALLOWED"
    assert verdict("https://unknown.test") == "UNAVAILABLE"


@pytest.mark.parametrize("entry", ["docs.test", "*.docs.test", ".Docs.Test", "https://docs.test/guide"])
def test_the_allowlist_matches_whole_labels(names, entry):
    hosts = ["docs.test", "api.docs.test", "mydocs.test", "docs.test.other.test"]
    names.update(dict.fromkeys(hosts, ["93.184.216.34"]))  # noqa: RUF024
    assert [verdict(host, Guard((entry,))) == "NOT_ALLOWED" for host in hosts] == [False, False, True, True]


def test_an_allowlist_opens_nothing_private_and_a_bad_one_nothing_at_all():
    assert verdict("http://127.0.0.1", Guard(("127.0.0.1",))) == "NOT_ALLOWED"
    assert verdict("http://93.184.216.34", Guard(("not a host",))) == "NOT_ALLOWED"


def test_a_job_opens_only_its_own_port_on_this_machine(names):
    guard = Guard(("docs.test",), own_ports=lambda: {5173})
    names["docs.test"] = ["127.0.0.1"]
    assert verdict("localhost:5173", guard) == ["127.0.0.1", "::1"]
    assert {verdict(place, guard) for place in ("localhost:5174", "10.0.0.1:5173", "docs.test:5173")} == {"NOT_ALLOWED"}


@pytest.mark.parametrize(
    "address", ["file:///etc/hosts", "ftp://a.test", "javascript:alert(1)", "data:,x", "http://good.test@other.test/"]
)
def test_only_plain_http_addresses(address):
    assert verdict(address) == "NOT_ALLOWED"


@pytest.mark.parametrize(
    ("raw", "meant"),
    [
        ("Docs.test/a b?q=é#top", "https://docs.test/a%20b?q=%C3%A9"),
        (" <http://docs.test:80> ", "http://docs.test/"),
        ("localhost:3000/a", "http://localhost:3000/a"),
        ("http://bücher.test", "http://xn--bcher-kva.test/"),
        ("http://a.test\\@b.test/", "http://a.test/@b.test/"),
        ("http://a.test/x\r\nHost: b", "http://a.test/xHost:%20b"),
    ],
)
def test_addresses_are_read_as_a_browser_reads_them(raw, meant):
    assert urls.parse(raw).text == meant


@given(st.text("htps:/\\@.[]%019xaf?# é。", max_size=24))
def test_what_is_shown_reads_back_as_the_same_address(tail):
    try:
        url = urls.parse(f"http://{tail}")
    except Refusal:
        return
    assert urls.parse(url.text)[:4] == url[:4]
