import socket
import sys

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.browser import addresses
from agentic_workspace.features.web.guard import Guard
from agentic_workspace.store.opening import workspace_at
from tests.support import eventually, needs

pytest.importorskip("playwright")
pytestmark = needs("chromium")

EVERY_WAY = """<link rel="preconnect" href="THERE"><link rel="stylesheet" href="THERE/css"><img src="THERE/img">
<iframe src="THERE/frame"></iframe><script src="THERE/js"></script><script>
const ended = (thing, ...events) => new Promise(done => events.forEach(name => thing.addEventListener(name, done)));
navigator.sendBeacon("THERE/beacon");
const peer = new RTCPeerConnection({iceServers: [{urls: "stun:UDP"}]});
peer.createDataChannel("a");
peer.setLocalDescription();
const gathered = new Promise(done => peer.onicecandidate = event => event.candidate || done());
Promise.allSettled([
  fetch("THERE/fetch"), fetch("/redirect"), fetch("NAMED/fetch"),
  ended(new WebSocket("THERE/socket".replace("http", "ws")), "error"), ended(new EventSource("THERE/events"), "error"),
  ended(new Worker("/worker.js"), "message"), navigator.serviceWorker.register("/service.js"),
  ended(new BroadcastChannel("service"), "message"), Promise.race([gathered, new Promise(r => setTimeout(r, 1500))]),
]).then(() => { window.open("THERE/popup"); fetch("/done") });
</script>"""


def every_way(site, there, udp, names):
    names["inner.test"] = ["127.0.0.2"]
    site.redirect("/redirect", f"{there.url}/redirected")
    site.page("/worker.js", f"fetch('{there.url}/worker').finally(() => postMessage(1))", "text/javascript")
    tell = "new BroadcastChannel('service').postMessage(1)"
    site.page("/service.js", f"fetch('{there.url}/service').finally(() => {tell})", "text/javascript")
    page = EVERY_WAY.replace("THERE", there.url).replace("NAMED", f"http://inner.test:{there.port}")
    return site.page("/", page.replace("UDP", f"127.0.0.1:{udp.getsockname()[1]}"))


@pytest.mark.parametrize("allowed", ["off", "on"])
def test_every_request_of_a_page_is_guarded(browse, site, private_site, names, allowed):
    """With private addresses allowed, the same page shows that each way really makes a request."""
    call = browse(allow_private_network=allowed)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        told = call("open", url=every_way(site, private_site, udp, names)).ok().text
        assert eventually(lambda: site.count("/done"))
        assert eventually(lambda: call("read").data.get("url") not in (site.url + "/", "about:blank", None))
        with pytest.raises(BlockingIOError):
            udp.recv(100)
    if allowed == "off":
        assert private_site.connections == 0 and "127.0.0.2 is a private or local address" in told
    else:
        ways = "css img frame js beacon fetch redirected socket events worker service popup"
        assert {visit.path[1:] for visit in private_site.visits} >= set(ways.split())


def test_open_is_refused_with_the_cause(browse, site, private_site, names):
    names["inner.test"] = ["127.0.0.2"]
    call = browse()
    for url in (private_site.url, f"http://inner.test:{private_site.port}", site.redirect("/a", private_site.url)):
        assert "allow_private_network" in call("open", url=url).refused("NOT_ALLOWED").text
    for url in ("chrome://version", "javascript:1", "data:text/html,a", "view-source:http://docs.test"):
        call("open", url=url).refused("NOT_ALLOWED")
    assert "was not found" in call("open", url="http://unknown.test").refused("UNAVAILABLE").text
    browse(web_allowed_domains="docs.test")("open", url=site.url).refused("NOT_ALLOWED")
    assert private_site.connections == 0


def test_a_workspace_page_reads_only_what_a_model_may(project, browse, tmp_path):
    hidden = [".env", "keys/a.pem", ".git/config", ".agentic/MEMORY.md", ".mcp.json"]
    for name in hidden:
        project[name] = "hunter2"
    (outside := tmp_path / "outside.html").write_text("hunter2")
    if sys.platform != "win32":
        (project.root / "out.txt").symlink_to(outside)
        (project.root / "env.txt").symlink_to(".env")
    project["data.txt"] = "public"
    hidden += [
        "out.txt",
        "env.txt",
        "%2Eenv",
        "a/..%2F.env",
        f"/%2F{outside}",
        "..%2F" * 9 + str(outside),
        outside.as_uri(),
    ]
    project["a.html"] = f"""<iframe src="{outside.as_uri()}"></iframe><script>
    const read = name => fetch(name).then(reply => reply.ok ? reply.text() : "-", () => "-");
    Promise.all({[*hidden, "data.txt"]}.map(read))
      .then(texts => document.body.append(`Got ${{texts.join("")}}`))</script>"""
    call = browse()
    call("open", url="a.html").ok()
    text = eventually(lambda: "Got " in (text := call("read").text) and text)
    assert f"Got {'-' * len(hidden)}public" in text and "hunter2" not in text
    call("open", url=outside.as_uri()).refused("OUTSIDE_WORKSPACE")
    call("open", url=".env").refused("PROTECTED_PATH")
    call("open", url="data.txt").refused("UNSUPPORTED")
    assert "a.html" in call("open", url="aa.html").refused("NOT_FOUND").text


def test_a_port_is_open_while_one_of_our_jobs_listens_on_it(project, browse, site):
    project["index.html"] = f'<h1>From the job</h1><img src="{site.url}/a">'
    project["serve.py"] = (
        "import http.server as h\n"
        "server = h.ThreadingHTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)\n"
        "open('port', 'w').write(str(server.server_port))\n"
        "server.serve_forever()\n"
    )
    command, call = project.session(), browse()
    command("command", "start", command="python serve.py").ok()
    try:
        url = f"localhost:{eventually(lambda: 'port' in project and project['port']).decode()}"
        assert "From the job" in call("open", url=url).ok().text
        assert site.connections == 0
    finally:
        command("command", "cancel").ok()
    call("open", url=url).refused("NOT_ALLOWED")


def test_a_local_port_without_a_job_names_the_ports_that_have_one(project):
    workspace = workspace_at(project.root, Settings())
    with pytest.raises(Refusal, match=r"No job listens on port 3000\. Ours are on 5173\."):
        addresses.read("localhost:3000", workspace, Guard(own_ports=lambda: {5173}))
