"""Words for ranked search, and BM25 over a few passages. `retryWithBackoff` and "retried" share a term."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(r"\w{2,}|[^\W\x00-\x7f]")
_PART = re.compile(rf"[A-Z]{{2,}}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[{_UNSPACED}]+|[^\W\d_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
MAX_WORD_CHARS = 80
STOP_WORDS = frozenset(
    """a about an and any are as at be been being but by can could did do does for from had has have how if in into is
    it its me my of on or our should so than that the their them then there these they this those to us was we were
    what when where which while who whose why will with would you your""".split()  # noqa: SIM905
)
# Each is an ending and what takes its place. The longest comes first.
_ENDINGS = (
    *(("ification", "ify"), ("ization", ""), ("isation", ""), ("ability", ""), ("ibility", ""), ("ution", "ut")),
    *(("ation", "at"), ("ition", "it"), ("ator", "at"), ("ption", "pt"), ("ction", "ct"), ("ssion", "ss")),
    *(("rtion", "rt"), ("etion", "et"), ("rsion", "rt"), ("ment", ""), ("ness", ""), ("able", ""), ("ible", "")),
    *(("izer", ""), ("ctor", "ct"), ("ssor", "ss"), ("ier", "y"), ("ize", ""), ("ise", ""), ("ity", "")),
    *(("iz", ""), ("ly", ""), ("er", "")),
)


def terms(text: str) -> list[str]:
    """The stems of the words in `text`, in order, with identifiers split and stop words dropped."""
    return [term for word in words(text) for term in terms_of(word)]


def words(text: str) -> list[str]:
    return _WORD.findall(text if text.isascii() else unicodedata.normalize("NFKC", text))


@lru_cache(maxsize=50_000)
def terms_of(word: str) -> tuple[str, ...]:
    if not word.isascii():
        if _IS_UNSPACED.search(word):
            return tuple(term for part in _PART.findall(word) for term in _unspaced(part))
        word = "".join(each for each in unicodedata.normalize("NFD", word) if not unicodedata.combining(each))
    parts = (part.casefold() for part in _PART.findall(word)) if len(word) <= MAX_WORD_CHARS else ()
    return tuple(stem(part) for part in parts if len(part) > 1 and part not in STOP_WORDS)


def _unspaced(part: str) -> Sequence[str]:
    """Scripts without spaces are matched by pairs of characters."""
    return [part[at : at + 2] for at in range(max(1, len(part) - 1))] if _IS_UNSPACED.match(part) else terms_of(part)


def stem(word: str) -> str:
    """Made for code, where "parser", "parsing" and "parsed" are one topic. A stem need not be a word."""
    if len(word) <= 3:
        return word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "sis")):
        word = word[:-1]
    for ending in ("ing", "ed"):
        if word.endswith(ending) and re.search("[aeiouy].", base := word[: -len(ending)]) and not word.endswith("eed"):
            word = base if len(base) > 2 else base + "e"
            break
    for ending, short in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) + len(short) >= 4:
            word = word[: -len(ending)] + short
            break
    if len(word) > 3 and word[-1] == "e":
        word = word[:-1]
    if len(word) > 6 and word.endswith("at"):
        word = word[:-2]
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha() else word


def rank(query: str, passages: Sequence[str]) -> list[tuple[int, float]]:
    """The index and BM25 score of each passage that shares a term with `query`, best first."""
    wanted = set(terms(query))
    counted = [Counter(terms(passage)) for passage in passages]
    usual = sum(counts.total() for counts in counted) / max(1, len(counted)) or 1
    weights = {term: rarity(sum(term in counts for counts in counted), len(counted)) for term in sorted(wanted)}
    scores = (
        sum(weight * saturated(counts[term], length) for term, weight in weights.items())
        for counts in counted
        for length in [counts.total() / usual]
    )
    return sorted(((index, score) for index, score in enumerate(scores) if score), key=lambda pair: -pair[1])


def rarity(having: int, total: int) -> float:
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def saturated(times: float, length: float) -> float:
    """What a term's repeats are worth in a text that is `length` times as long as usual."""
    return times * 2.2 / (times + 1.2 * (0.25 + 0.75 * length))
