"""An HTML page's main text as Markdown.

trafilatura's own Markdown reflows and escapes most code blocks of a documentation page. So it only helps to find
the main element of a page that marks none, and the writing is done here, in one pass.
"""

import re
from collections import Counter
from copy import deepcopy
from urllib.parse import urljoin, urlsplit

from lxml import html
from lxml.html import HtmlElement

from agentic_workspace.base.texts.display import fenced

MAX_GUESSED_ELEMENTS = 8000
"""A larger page that marks no main element is taken whole: the guess costs more than the rest together."""
_UNSEEN = {"head", "script", "style", "template", "noscript", "svg", "canvas", "iframe", "object", "dialog"}
_UNSEEN |= {"nav", "button", "select", "textarea", "annotation"}
_UNSEEN_ROLES = {"navigation", "search", "banner", "contentinfo", "dialog", "complementary"}
_UNSEEN_CLASSES = {"headerlink", "mw-editsection", "navbox", "linenos", "lineno", "line-numbers-rows", "sr-only"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "figure", "form"}
_BLOCKS |= {"figcaption", "dl", "dt", "dd", "details", "summary", "table", "caption", "tr", "td", "th", "hr"}
_BLOCKS |= {"address", "center", "fieldset", "ul", "ol", "li", *_HEADINGS}
_SPACE = re.compile(r"\s+")


def convert(source: str, url: str, most: int) -> tuple[str, str]:
    """The title and the text. Writing stops soon after `most` characters."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = html.document_fromstring(source.encode("utf-8", "replace") + b"<p>", parser)
    title = " ".join((page.findtext("head/title") or page.xpath("string((//h1)[1])")).split())
    base = absolute(url, page.xpath("string(head/base/@href)")) or url
    for element in (_marked_main(page), None):
        writer = _Writer(base, most)
        writer.write(_guessed_main(page) if element is None else element)
        if text := writer.text():
            break
    return title, text


def _marked_main(page: HtmlElement) -> HtmlElement | None:
    mains = page.xpath("//main[not(@hidden)] | //*[@role='main']")
    articles = (mains[0] if mains else page).xpath(".//article")
    whole = mains[0] if mains else page.find("body")
    # A lone article that is a small part of its page is a teaser or a comment.
    if len(articles) == 1 and whole is not None and _size(articles[0]) * 2 > _size(whole):
        return articles[0]
    return mains[0] if mains else None


def _size(element: HtmlElement) -> int:
    unseen = element.xpath(".//script/text() | .//style/text()", smart_strings=False)
    return len(element.text_content()) - sum(map(len, unseen))


def _guessed_main(page: HtmlElement) -> HtmlElement:
    """The smallest element that holds every code block and nearly all of what trafilatura takes for the text."""
    for element in page.xpath("//body/header | //body/footer | //body/aside | //body/div/footer"):
        element.set("hidden", "")
    if not 30 < page.xpath("count(//*)") <= MAX_GUESSED_ELEMENTS:
        return page
    import trafilatura

    kept = "".join((trafilatura.extract(deepcopy(page), fast=True, include_comments=False) or "").split())
    openings = {kept[start : start + 24] for start in range(min(len(kept), 500_000))}
    weights: Counter[HtmlElement] = Counter()
    for element in page.iter():
        for holder, text in ((element, element.text), (element.getparent(), element.tail)):
            if text and holder is not None and "".join(text.split())[:24] in openings:
                weights[holder] += len(text)
    for element in reversed(list(page.iterdescendants())):
        weights[element.getparent()] += weights[element]
    best, blocks = page, page.xpath("count(//pre)")
    while len(best) and weights[child := max(best, key=weights.__getitem__)] > 0.9 * weights[page]:
        if child.tag not in _BLOCKS - {"p"} | {"body", "tbody"} or child.xpath("count(.//pre)") < blocks:
            break
        best = child
    return best


class _Writer:
    def __init__(self, base: str, most: int) -> None:
        self._base, self._room = base, most
        self._blocks: list[str] = []
        self._line: list[str] = []
        self._lead = ""
        """What starts the next block: a heading's or a list item's mark."""
        self._lists: list[int] = []
        """For each open list, the next item's number, or -1 for bullets."""
        self._quoted = False

    def text(self) -> str:
        self._flush()
        return "".join(self._blocks).strip("\n")

    def write(self, element: HtmlElement) -> None:
        tag = element.tag
        if not isinstance(tag, str) or _is_unseen(element):
            return
        if tag == "pre":
            self._flush()
            if code := _code(element).strip("\n"):
                self._add(fenced(code, _language(element)))
        elif tag == "br":
            self._line.append("\n")
        elif tag in ("code", "kbd", "samp", "tt") and element.find(".//pre") is None:
            self._line.append(_span(_SPACE.sub(" ", element.text_content())))
        elif tag == "a" and (address := self._link(element)):
            self._line.append(f"[{' '.join(element.text_content().split())}]({address})")
        elif tag == "table" and not element.xpath("boolean(.//pre | .//table | .//h1 | .//h2 | .//h3)"):
            self._table(element)
        elif tag in _BLOCKS:
            self._block(element)
        else:
            if tag == "sup" and not len(element):
                self._line.append("^")
            self._inside(element)

    def _inside(self, element: HtmlElement) -> None:
        if text := element.text:
            self._line.append(text.replace("\n", " "))
        for child in element:
            if self._room < 0:
                return
            self.write(child)
            if tail := child.tail:
                self._line.append(tail.replace("\n", " "))

    def _block(self, element: HtmlElement) -> None:
        self._flush()
        tag, quoted = element.tag, self._quoted
        if tag in ("ul", "ol"):
            start = element.get("start", "")
            self._lists.append(-1 if tag == "ul" else int(start) if start.isdecimal() and len(start) < 9 else 1)
        elif tag == "li" and self._lists:
            number = self._lists[-1]
            self._lead = "  " * min(len(self._lists) - 1, 8) + ("- " if number < 0 else f"{number}. ")
            self._lists[-1] += number >= 0
        # In a reference, each function's signature is a term with an anchor.
        self._lead = "#### " if tag == "dt" and element.get("id") else _HEADINGS.get(tag, self._lead)
        self._quoted |= tag == "blockquote"
        self._inside(element)
        self._flush()
        self._quoted = quoted
        if tag in ("ul", "ol"):
            self._lists.pop()
        elif tag in ("li", "dt") or tag in _HEADINGS:
            self._lead = ""

    def _table(self, table: HtmlElement) -> None:
        self._flush()
        rows, room = list[str](), self._room
        for caption in table.iterchildren("caption"):
            self._block(caption)
        for row in table.iter("tr"):
            cells = [self._cell(cell) for cell in row.iterchildren("td", "th")]
            if any(cells) and not _is_unseen(row):
                rows.append(f"| {' | '.join(cells)} |")
                if len(rows) == 1:
                    rows.append("|" + "---|" * len(cells))
                if (room := room - len(rows[-1])) < 0:
                    break
        self._add("\n".join(rows))

    def _cell(self, cell: HtmlElement) -> str:
        if not len(cell) and not cell.attrib:
            return " ".join((cell.text or "").split()).replace("|", "\\|")
        writer = _Writer(self._base, self._room)
        writer.write(cell)
        return " ".join(writer.text().split()).replace("|", "\\|")

    def _link(self, element: HtmlElement) -> str:
        """Links to the same site in running text are most of a page's links, and are not worth their tokens."""
        href = element.get("href", "").strip()
        if not href or href.startswith("#") or not 0 < len(element.text_content().strip()) <= 200:
            return ""
        if not (address := absolute(self._base, href)) or any(child.tag in _BLOCKS for child in element):
            return ""
        before = element.getprevious()
        around = ((element.getparent().text if before is None else before.tail) or "") + (element.tail or "")
        in_prose = any(map(str.isalpha, around)) or element.getparent().tag in ("em", "span", "strong", "i", "b")
        return "" if in_prose and urlsplit(address).netloc == urlsplit(self._base).netloc else address

    def _flush(self) -> None:
        if not self._line:
            return
        lines = [" ".join(line.split()) for line in "".join(self._line).split("\n")]
        self._line.clear()
        if text := "\n".join(filter(None, lines)):
            self._add("> " * self._quoted + self._lead + text, tight=bool(self._lists and self._lead))
            self._lead = ""

    def _add(self, block: str, tight: bool = False) -> None:
        if block:
            follows_item = tight and self._blocks and re.match(r"\n+ *(- |\d+\. )", self._blocks[-1])
            self._blocks.append(("\n" if follows_item else "\n\n") + block)
            self._room -= len(block)


def _is_unseen(element: HtmlElement) -> bool:
    if element.tag in _UNSEEN:
        # A section that folds has its title in a button.
        return element.tag != "button" or element.getparent().tag not in _HEADINGS or not _is_alone(element)
    if not (attributes := element.attrib):
        return False
    classes = attributes.get("class", "").split()
    # The other panels of a tabbed example are hidden too, but are part of the text.
    hidden = attributes.get("hidden", "until-found") != "until-found" or attributes.get("aria-hidden") == "true"
    hidden = hidden or "display:none" in attributes.get("style", "").replace(" ", "")
    return (
        (hidden and attributes.get("role") != "tabpanel" and element.tag not in ("html", "body"))
        or attributes.get("role") in _UNSEEN_ROLES
        or not _UNSEEN_CLASSES.isdisjoint(classes)
        or (element.tag == "sup" and "reference" in classes)
    )


def _is_alone(element: HtmlElement) -> bool:
    return bool(element.text_content().strip() == element.getparent().text_content().strip())


def _code(element: HtmlElement) -> str:
    """Highlighters end a line with a line break, a `br`, or the end of a `div`."""
    parts = [element.text or ""]
    for child in element:
        inner = "\n" if child.tag == "br" else "" if _is_unseen(child) else _code(child)
        ends_line = child.tag == "div" and not inner.endswith("\n") and not (child.tail or "").startswith("\n")
        parts += [inner, "\n" if ends_line and not _is_unseen(child) else "", child.tail or ""]
    return "".join(parts)


def _language(pre: HtmlElement) -> str:
    classes = " ".join(pre.xpath("@class | code/@class | ../@class | ../../@class"))
    found = re.search(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)", classes)
    return found[1] if found and found[1] not in ("default", "none") else ""


def _span(code: str) -> str:
    return code if not code.strip() else f"`` {code} ``" if "`" in code else f"`{code}`"


def absolute(base: str, href: str) -> str:
    try:
        address = urljoin(base, href)
    except ValueError:
        return ""
    usable = address.startswith(("http://", "https://")) and len(address) < 500
    return address.replace(" ", "%20").replace("(", "%28").replace(")", "%29") if usable else ""
