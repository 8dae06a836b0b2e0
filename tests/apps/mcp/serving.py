"""A real `serve --http` on a free loopback port."""

import re
import subprocess
from contextlib import contextmanager

from tests.support import PROGRAM


@contextmanager
def http_server(root, env=None):
    """Gives its address and the token that it printed."""
    words = [*PROGRAM, "serve", str(root), "--http", "0", "--mode", "manual"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            said = server.stderr.readline() + server.stderr.readline()
            found = re.search(r"(http://127\.0\.0\.1:\d+/mcp)\n.*Bearer (\S+)", said)
            assert found, said
            yield found[1], found[2]
        finally:
            server.terminate()
            assert "Traceback" not in (rest := server.communicate(timeout=60)[1]), rest
