import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from agentic_workspace import llm
from agentic_workspace.errors import Refusal
from tests.model_servers import puppet
from tests.support import eventually

GO_TEMPLATE = """{{ $last := "" }}TOOLS{{ range .Messages }}{{ $last = .Role }}<|im_start|>{{ .Role }}
{{ .Content }}CALLS<|im_end|>
{{ end }}<|im_start|>assistant
{{ if eq $last "tool" }}<|again|>{{ end }}"""
GO_TOOLS = "{{ range .Tools }}{{ json . }}\n{{ end }}"
GO_CALLS = """{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(words, port, log, env=None):
    def answers():
        with suppress(Refusal):
            return llm.ModelServer(url).request("/v1/models")

    url = f"http://127.0.0.1:{port}/v1"
    with log.open("wb") as output, subprocess.Popen(words, env=env, stdout=output, stderr=output) as process:
        try:
            assert eventually(lambda: process.poll() is not None or answers()) is not True, log.read_text()
            yield url
        finally:
            process.terminate()


@pytest.fixture
def ollama(tmp_path):
    """Makes a model in a fresh Ollama, and gives the address."""
    port = free_port()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
    }

    def create(first, second=(), *, name="puppet", tools=True, extra=""):
        model = puppet.make(tmp_path / f"{name}.gguf", first, second)
        template = GO_TEMPLATE.replace("TOOLS", GO_TOOLS * tools).replace("CALLS", GO_CALLS * tools)
        (tmp_path / "Modelfile").write_text(f'FROM {model}\nPARAMETER num_thread 1\nTEMPLATE """{template}"""\n{extra}')
        subprocess.run(["ollama", "create", name], cwd=tmp_path, env=env, check=True, capture_output=True)
        return url

    with serving(["ollama", "serve"], port, tmp_path / "ollama.log", env) as url:
        yield create


@pytest.fixture
def llama(tmp_path):
    """Serves a model with llama-server, and gives the address."""

    def start(first, second=(), *, template, flags=()):
        model, port = puppet.make(tmp_path / "puppet.gguf", first, second, template), free_port()
        words = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", str(port), "--jinja", "-t", "1"]
        return stack.enter_context(serving([*words, "-c", "16384", *flags], port, tmp_path / "llama.log"))

    with ExitStack() as stack:
        yield start
