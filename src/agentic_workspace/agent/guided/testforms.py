"""How to ask for new tests. Told only in words to use node:test, a small model writes Jest."""

import re

from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.features.syntax.replies import fenced

FEW = 3
_PYTHON = "Write {} short tests, as plain functions named test_..."
_JAVASCRIPT = "Write {} short tests. Unless the request names another framework than node:test, take this form:"
_RUN = 'const run = (...args) => execFileSync("node", ["PROGRAM", ...args], { encoding: "utf8" }).trim();'
_FILE_WITH = """function fileWith(text) {
  const file = `${fs.mkdtempSync(`${os.tmpdir()}/test-`)}/input`;
  fs.writeFileSync(file, text);
  return file;
}"""


def form(file: str, code: str, at_least: int = 0) -> str:
    """`code` is what the tests are for."""
    count = at_least if at_least > FEW else "three"
    if language_of(file) == "javascript":
        return f"{_JAVASCRIPT.format(count)}\n{fenced(file, _node_test(file, code))}"
    return _PYTHON.format(count) if language_of(file) == "python" else ""


def _node_test(file: str, code: str) -> str:
    modules, helpers = {"test": "test", "assert": "assert"}, []
    argument = '"ARGUMENT"'
    if "readFile" in code or "createReadStream" in code:
        modules |= {"fs": "fs", "os": "os"}
        helpers.append(_FILE_WITH)
        argument = 'fileWith("TEXT")'
    if is_program := "process.argv" in code:
        modules["{ execFileSync }"] = "child_process"
        helpers.append(_RUN)
    is_module = file.endswith(".mjs") or re.search(r"(?m)^(?:import|export) ", code)
    spelling = 'import {} from "node:{}";' if is_module else 'const {} = require("node:{}");'
    imports = [spelling.format(name, module) for name, module in modules.items()]
    if not is_program:
        imports.append("// Import the code under test here.")
    check = f'run({argument}), "OUTPUT"' if is_program else f"FUNCTION({argument}), RESULT"
    test = f'test("NAME", () => {{\n  assert.strictEqual({check});\n}});'
    return "\n\n".join(["\n".join(imports), *helpers, test])
