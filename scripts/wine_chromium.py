"""`chromium.exe` for the tests under Wine: a relay to Debian's Chromium, since no registry has one for Windows.

Playwright speaks to a browser on descriptors 3 and 4. Wine cannot hand those to a Linux program, so they are joined to
it by a loopback connection. Our code and Playwright's driver are the Windows ones. The browser is not.
"""

import os
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

PROFILE = "--user-data-dir="
FROM_PLAYWRIGHT, TO_PLAYWRIGHT = 3, 4
CHUNK_BYTES = 65_536
START_SECONDS = 60


def linux_name(path: Path) -> str:
    return subprocess.check_output(["winepath", "--unix", path], encoding="utf-8").strip()


def start(words: list[str], port: int) -> None:
    profile = next(Path(word.removeprefix(PROFILE)) for word in words if word.startswith(PROFILE))
    others = [word for word in words if not word.startswith(PROFILE)]
    # Wine runs as root here, where Chromium's sandbox does not.
    command = shlex.join(["/usr/bin/chromium", "--no-sandbox", PROFILE + linux_name(profile), *others])
    script = profile / "start.sh"
    script.write_bytes(f"TMPDIR=/tmp exec {command} 3<>/dev/tcp/127.0.0.1/{port} 4>&3 >/dev/null 2>&1\n".encode())
    subprocess.check_call(["start.exe", "/unix", "/bin/bash", linux_name(script)])


def pass_on(browser: socket.socket) -> None:
    while data := os.read(FROM_PLAYWRIGHT, CHUNK_BYTES):
        browser.sendall(data)
    browser.shutdown(socket.SHUT_WR)  # Chromium then ends, as it does when its pipe closes.


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(START_SECONDS)
        start(sys.argv[1:], listener.getsockname()[1])
        browser, _ = listener.accept()
    threading.Thread(target=pass_on, args=[browser], daemon=True).start()
    with open(TO_PLAYWRIGHT, "wb") as playwright:
        while data := browser.recv(CHUNK_BYTES):
            playwright.write(data)
            playwright.flush()
