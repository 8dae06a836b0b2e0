"""Writes both LM Studio plugins as the Hub takes them. Then run `lms push` in each folder.

    python -m scripts.hub FOLDER OWNER SOURCE

SOURCE is where users get the program, such as git+URL. The name agentic-workspace on PyPI is another project's.
"""

import json
import sys
from pathlib import Path

from agentic_workspace.apps.setup import lmstudio


def write(parent: Path, owner: str, source: str) -> list[Path]:
    folders = []
    for plugin in lmstudio.COMMANDS:
        manifest = json.loads((plugin / "manifest.json").read_text(encoding="utf-8"))
        lmstudio.copy_plugin(plugin, folder := parent / manifest["name"])
        filled = {
            "manifest.json": json.dumps(manifest | {"owner": owner}, indent=2),
            "src/launch.json": json.dumps({"argv": [], "env": {}, "install": f"uv tool install {source}"}),
            "README.md": (plugin / "README.md").read_text(encoding="utf-8").replace("SOURCE", source),
        }
        for name, text in filled.items():
            (folder / name).write_text(text, encoding="utf-8")
        folders.append(folder)
    return folders


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(*write(Path(sys.argv[1]), *sys.argv[2:]), sep="\n")
