"""A response as text for a model. It runs in a worker: a page can be made to take any time."""

import json
import re
import sys
import warnings

from lxml import etree
from w3lib.encoding import html_to_unicode

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.web import markdown

MAX_ENTRIES = 500
SNIFFED_CHARS = 8192
_HTML = re.compile(r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b")
_TEXTUAL = re.compile(r"text/|application/|.*\+xml|$")


def extract(body: bytes, content_type: str, url: str, most: int) -> tuple[str, str]:
    """The title, and the text up to one character over `most`."""
    sys.setrecursionlimit(10_000)  # The HTML parser nests up to 2,048 elements.
    warnings.simplefilter("ignore")
    kind = content_type.partition(";")[0].strip().lower()
    source = html_to_unicode(content_type, body, url=url)[1] if _TEXTUAL.match(kind) else None
    if source is None or "\0" in source[:SNIFFED_CHARS]:
        what = clip(kind, 60) if kind and not kind.startswith("text/") else "binary data"
        raise Refusal("UNSUPPORTED", f"That address holds {what}. Pages, text, JSON, PDF and feeds can be read.")
    title, text = "", source
    if feed := _feed(source, url, most):
        title, text = feed
    elif "html" in kind or (kind != "text/plain" and _HTML.match(source)):
        title, text = markdown.convert(source, url, most)
    elif "json" in kind:
        text = _json(source)
    return title[:1000], text[: most + 1]


def _json(source: str) -> str:
    """As it was sent, since reading and writing it would change numbers; but escaped letters are spelled out."""

    def letters(found: re.Match[str]) -> str:
        return json.dumps(json.loads(f'"{found[1]}"'), ensure_ascii=False)[1:-1] if found[1] else found[0]

    return re.sub(r"\\\\|((?:\\u[0-9a-fA-F]{4})+)", letters, source)


def _feed(source: str, url: str, most: int) -> tuple[str, str] | None:
    """RSS or Atom. Entities are never expanded, so a feed can neither name a file nor multiply itself."""
    if not re.search(r"<(rss|feed|rdf:RDF)\b", source[:2000]) or _HTML.match(source):
        return None
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, recover=True)
    if not source.lstrip().startswith("<") or (root := etree.fromstring(source.lstrip().encode(), parser)) is None:
        return None
    if str(root.tag).rpartition("}")[2] not in ("rss", "feed", "RDF", "rdf:RDF"):
        return None
    channel = root.find("{*}channel")
    title = _field(root if channel is None else channel, "title")
    entries = list(root.iter("{*}item", "{*}entry"))
    parts = [f"# {title}"]
    for entry in entries[:MAX_ENTRIES]:
        links = entry.xpath("*[local-name()='link'][not(@rel) or @rel='alternate']/@href")
        link = links[0] if links else _field(entry, "link")
        body = _field(entry, "encoded", "content", "description", "summary")
        facts = " ".join(
            filter(None, [link and markdown.absolute(url, link), _field(entry, "pubDate", "updated", "date")])
        )
        parts += [
            f"## {_field(entry, 'title')}",
            facts,
            body and markdown.convert(f"<main>{body}</main>", url, most)[1],
        ]
    if len(entries) > MAX_ENTRIES:
        parts.append(f"[{len(entries) - MAX_ENTRIES:,} more entries were left out]")
    return title, "\n\n".join(filter(None, parts))


def _field(parent: etree._Element, *names: str) -> str:
    found = (child for name in names for child in parent.iterchildren("{*}" + name))
    return next(filter(None, ("".join(child.itertext()).strip() for child in found)), "")
