import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_every_test_that_the_security_page_cites_exists():
    cited = re.findall(r"`(tests/\S+?)::(\w+)`", (ROOT / "SECURITY.md").read_text(encoding="utf-8"))
    assert cited
    missing = [name for file, name in cited if f"def {name}(" not in (ROOT / file).read_text(encoding="utf-8")]
    assert missing == []
