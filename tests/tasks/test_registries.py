"""A new task and a new step each take their own code and one line of a registry."""

from unittest.mock import patch

import httpx
import pytest
from integrations.serving import app_of, in_thread
from tasks.length_task import Initials, Length
from tiny import TINY, assignments

import nestner
from nestner import Document, Entity, NestnerError
from nestner.steps.registry import STEPS
from nestner.tasks.registry import TASKS

TEXT = "The Bank of Oslo opened."
GOLD = [Document(TEXT, [Entity(4, 16, "ORG"), Entity(12, 16, "LOC")])] * 20


def test_they_are_trained_exported_loaded_and_served(tmp_path, cli):
    data, model, copy = (tmp_path / name for name in ("data.jsonl", "model", "copy"))
    nestner.write(GOLD, data)
    with patch.dict(TASKS, length=Length), patch.dict(STEPS, initials=Initials):
        flags = assignments(TINY | {"tasks.length": True, "steps.initials.letters": 2})
        trained = cli("train", data, "--dev", data, "-o", model, "--threads=1", *flags)
        assert trained.code == 0, trained.err
        assert cli("export", model, "-o", copy).code == 0
        tagger = nestner.load(copy, threads=1)
        assert (tagger.tasks, tagger.steps[-1]) == (("length",), "initials")
        with in_thread(app_of(tagger)) as served:
            answer = httpx.post(f"{served.url}/predict", json={"texts": [TEXT]}).json()
    bank, oslo = Document.from_dict(answer["documents"][0]).entities
    assert (bank.attributes, bank.meta) == ({"Long": True}, {"initial": "Ba"})
    assert (oslo.attributes, oslo.meta) == ({}, {"initial": "Os"})
    with pytest.raises(NestnerError, match="this release has no 'initials'"):
        nestner.load(copy)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps.negatoin": True}, "no step 'negatoin'. Did you mean 'negation'"),
        ({"tasks.atributes": True}, "no task 'atributes'"),
        ({"steps.negation": "yes"}, "is true or false"),
        ({"steps.negation.colour": "red"}, "cannot list the step 'negation'"),
        ({"steps.terms": True}, "cannot list the step 'terms'"),
    ],
)
def test_a_wrong_name_or_option_is_refused_before_training(tmp_path, settings, message):
    with pytest.raises(NestnerError, match=message):
        nestner.train(GOLD, output=tmp_path, settings=settings)
