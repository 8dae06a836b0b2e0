"""Asks the model for an example of a request, and writes it out as an assertion.

Asked for assertions in a code block, a small model writes the function again. So it fills in a form instead.
"""

import re

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting
from agentic_workspace.agent.guided.intents import TEXT, fields, one_of
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.languages import language_of

_ORDER = (
    "Give one example of how the code must behave once the request is met, in {}: the statements that prepare it, one "
    "expression, and the value that it must equal. Use the user's own input and expected value wherever they give them."
)
_SHORT = TEXT | {"maxLength": 300}
_FORM = fields(prepare=_SHORT, expression=_SHORT, equals=_SHORT)
_TYPE = re.compile(r"(?i)int|str|float|bool|list|dict|set|tuple|number|string|boolean|array|object|function")
_ERROR = re.compile(r"(?:raises? |throws? )?\W?\w*(?:Error|Exception)\b.+")
_PRINTS = re.compile(r"(?:print|console\.log)\((.+)\);?")
_RAISES = re.compile(r"(?:raises?|throws?)\b ?(\w*)")


def _question(language: str, *examples: tuple[str, str, str, str]) -> Question:
    answered = [(text, dict(zip(("prepare", "expression", "equals"), form, strict=True))) for text, *form in examples]
    return Question(_ORDER.format(language), "example", _FORM, answered)


QUESTIONS = {
    "python": _question(
        "Python",
        (
            "def initials(name)\n\nRequest: initials of ada king come out as A, should be AK",
            "",
            "initials('ada king')",
            "'AK'",
        ),
        ("class Stack\ndef peek(self)\n\nRequest: add peek", "s = Stack(); s.push(1); s.push(2)", "s.peek()", "2"),
        ("def load(rows=None)\n\nRequest: let load start from given rows", "", "load([{'id': 1}])", "[{'id': 1}]"),
        (
            "class Cart\ndef drop(self, item)\nIts other members: items, add\n\nRequest: no way to take things out",
            "c = Cart(); c.add('a'); c.add('b'); c.drop('a')",
            "c.items",
            "['b']",
        ),
        ("def parse(text)\n\nRequest: parse must refuse an empty string", "", "parse('')", "raises ValueError"),
    ),
    "javascript": _question(
        "JavaScript",
        (
            "function initials(name)\n\nRequest: initials of ada king come out as A, should be AK",
            "",
            "initials('ada king')",
            "'AK'",
        ),
        ("class Stack\npeek()\n\nRequest: add peek", "const s = new Stack(); s.push(1); s.push(2)", "s.peek()", "2"),
        ("function user(row)\n\nRequest: crashes for rows without a name", "", "user({ id: 1 }).name", "undefined"),
    ),
}


@recorded
def write(work: Work, task: Task, file: str, interface: str, advice: str, *, is_new: bool, call: str = "") -> str:
    """With `call`, the model gives only the value that this call must have."""
    question = QUESTIONS[language_of(file) or ""]
    if call:
        question = question._replace(schema=fields(prepare=one_of(""), expression=one_of(call), equals=_SHORT))
    work.mind_limits()
    prompt = joined(interface, f"Request: {drafting.request_of(work, task)}", advice)
    return _spelled(file, work.ask(question, prompt), is_new=is_new)


def _spelled(file: str, form: object, *, is_new: bool) -> str:
    if not isinstance(form, dict) or not form.get("expression"):
        raise Unusable("the model gave none")
    prepare, expression, equals = (str(form.get(name, "")).strip() for name in ("prepare", "expression", "equals"))
    if printed := _PRINTS.fullmatch(expression):
        expression = printed[1]
    expression = expression.removeprefix("assert ")
    if _TYPE.fullmatch(equals) or set(clues.called(equals)) & set(clues.called(expression)[-1:]):
        raise Unusable("what it must equal is no plain value")
    if not equals:
        raise Unusable("it expects nothing")
    prepare = "" if prepare == expression else prepare
    if _ERROR.match(equals):
        # The model copied the reported error, so what the example must show is that this error is gone.
        equals = ""
    spell, as_text = (_python, "str") if language_of(file) == "python" else (_javascript, "String")
    checks = [spell(expression, equals)]
    if equals.startswith(("'", '"')):  # A model may put quotes around a value that is no text.
        checks.append(spell(expression, equals[1:-1]))
    elif len(equals.split()) == 1:  # Or it gives a value as it would be printed, such as 1.2.3.
        checks.append(spell(f"{as_text}({expression})", repr(equals)))
    if not is_new:  # Without any value, an example can still show a crash.
        checks.append(spell(expression, ""))
    versions = (f"{prepare}\n{each}\n".lstrip() for each in checks)
    if not (code := next((each for each in versions if not new_error(file, None, each)), "")):
        raise Unusable("it has a syntax error")
    return code


def _python(expression: str, equals: str) -> str:
    if not equals:
        return expression
    if raised := _RAISES.fullmatch(equals):
        return f"with raises({raised[1] or 'Exception'}):\n    {expression}"
    return (
        f"assert ({expression}) == {equals}"
        if re.search(r"[=<>]=| (?:in|is) ", expression)
        else f"assert {expression} == {equals}"
    )


def _javascript(expression: str, equals: str) -> str:
    if not equals:
        return f"{expression};"
    if _RAISES.fullmatch(equals):
        return f"assert.throws(() => {expression});"
    return f"assert.deepEqual({expression}, {equals});"
