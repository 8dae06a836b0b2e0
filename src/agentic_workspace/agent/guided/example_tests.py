"""Examples of a program's use, written out as tests that start it in a scratch folder."""

import json
import re
from dataclasses import asdict, dataclass

_NODE = """{imports}

const program = path.resolve({program});

function run(args, files) {{
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "test-"));
  try {{
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(cwd, name), text);
    const options = {{ cwd, encoding: "utf8", timeout: 20000 }};
    const ran = child_process.spawnSync(process.execPath, [program, ...args], options);
    return (ran.status === 0 ? ran.stdout : ran.stdout + ran.stderr).trim();
  }} finally {{
    fs.rmSync(cwd, {{ recursive: true }});
  }}
}}
"""
_NODE_MODULES = ("assert", "child_process", "fs", "os", "path", "test")
_NODE_TEST = """
test({rule}, () => {{
  assert.strictEqual(run({arguments}, {files}), {prints});
}});
"""
_PYTHON = """import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path({program}).resolve()


def run(arguments, files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode())
        command = [sys.executable, "-X", "utf8", PROGRAM, *arguments]
        ran = subprocess.run(command, cwd=folder, input="", capture_output=True, encoding="utf-8", timeout=20)
    return (ran.stdout if ran.returncode == 0 else ran.stdout + ran.stderr).strip()


class Examples(unittest.TestCase):"""
_PYTHON_TEST = """
    def test_{name}(self):
        self.assertEqual(run({arguments}, {files}), {prints})
"""
_CHECK = re.compile(r"(?P<lead> *[\w.]+\(run\((?P<input>\[.*\})\), )(?P<prints>\".*\")(?P<end>\);?)")


@dataclass
class Example:
    rule: str
    """The words of the request that call for it."""
    files: dict[str, str]
    arguments: list[str]
    prints: str


def _literal(value: object) -> str:
    """JSON of strings, lists and maps reads the same in Python and JavaScript."""
    return json.dumps(value, ensure_ascii=False)


def _literals(example: Example) -> dict[str, str]:
    fields = asdict(example) | {"prints": example.prints.strip()}
    return {name: _literal(value) for name, value in fields.items()}


def node_tests(program: str, examples: list[Example], is_module: bool) -> str:
    spelling = 'import {0} from "node:{0}";' if is_module else 'const {0} = require("node:{0}");'
    head = _NODE.format(imports="\n".join(map(spelling.format, _NODE_MODULES)), program=_literal(program))
    return head + "".join(_NODE_TEST.format(**_literals(each)) for each in examples)


def python_tests(program: str, examples: list[Example]) -> str:
    tests = [_PYTHON.format(program=_literal(program))]
    for number, each in enumerate(examples, 1):
        name = "_".join([str(number), *re.findall(r"[a-z0-9]+", each.rule.lower())[:8]])
        tests.append(_PYTHON_TEST.format(name=name, **_literals(each)))
    return "".join(tests)


def example_in(line: str) -> Example | None:
    """Reads back a line that checks one."""
    if not (found := _CHECK.fullmatch(line)):
        return None
    try:
        arguments, files = json.loads(f"[{found['input']}]")
        return Example("", files, arguments, json.loads(found["prints"]))
    except ValueError:
        return None  # The user has edited it meanwhile.


def expecting(line: str, prints: str) -> str:
    return _CHECK.sub(lambda found: found["lead"] + _literal(prints) + found["end"], line)
