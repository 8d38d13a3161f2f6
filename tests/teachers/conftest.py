import importlib
from contextlib import ExitStack
from pathlib import Path

import pytest


@pytest.fixture
def replies(monkeypatch):
    """The benchmarks' stand-in server, with the functions that make its replies."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return importlib.import_module("benchmarks.few_labels.stand_in")


@pytest.fixture
def serve(replies):
    with ExitStack() as stack:
        yield lambda reply_to: stack.enter_context(replies.stand_in(reply_to))
