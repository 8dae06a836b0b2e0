from pathlib import Path

from agentic_workspace.apps.live import runner, scoring

CACHE = Path(__file__).parents[3] / ".cache/live"
"""Shared by the tests, so that pytest is prepared once. `.ci/run` fetches the packages of the quick sample into it."""


def play(scenario, model, driver, **setup):
    connection = scoring.connect("", model.url, 8192, 1024, None)
    return runner.play(scenario, connection, runner.Setup(driver, **{"cache": CACHE} | setup), lambda *said: None)
