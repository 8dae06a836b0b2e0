"""A small project with a bug, and a model's replies to it."""

from agentic_workspace.agent import events

CALC = '''"""Prices."""


def double(x):
    """Twice as much."""
    return x + 2


def half(x):
    return x / 2
'''
TESTS = """import unittest

from calc import double, half


class Calc(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(5), 10)

    def test_half(self):
        self.assertEqual(half(4), 2)
"""
FIXED = CALC.replace("x + 2", "x * 2").encode()
PADDING = "".join(f"\n\ndef unused_{number}(x):\n    return x + {number}\n" for number in range(60))


def block(code, language="python"):
    return f"Here it is.\n```{language}\n{code}\n```\nThat is all."


RIGHT, WRONG = block("def double(x):\n    return x * 2"), block("def double(x):\n    return x * 3")


def commands(seen):
    calls = (event.call for event in seen if isinstance(event, events.Called))
    return [call.parsed()["command"] for call in calls if call.name == "workspace_command"]
