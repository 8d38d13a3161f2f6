from unittest.mock import patch

import pytest
from architectures.single_tokens import ARCHITECTURE
from tiny import TINY, assignments

import nestner
from nestner import Document, Entity, NestnerError
from nestner.architectures.registry import ARCHITECTURES, PRESETS, register


def test_one_line_adds_an_architecture_that_trains_exports_and_loads(tmp_path, cli):
    data, model, copy = (tmp_path / name for name in ("data.jsonl", "model", "copy"))
    text = "The Bank of Oslo opened."
    nestner.write([Document(text, [Entity(4, 16, "ORG"), Entity(12, 16, "LOC")])] * 20, data)
    with patch.dict(ARCHITECTURES), patch.dict(PRESETS):
        register(ARCHITECTURE)
        flags = ["--preset=single", "--threads=1", *assignments(TINY)]
        trained = cli("train", data, "--dev", data, "-o", model, *flags)
        assert "20 have several tokens" in trained.err
        assert cli("export", model, "-o", copy).code == 0
        assert nestner.load(copy)(text).entities == (Entity(12, 16, "LOC"),)
    with pytest.raises(NestnerError, match="cannot be 'single-tokens'"):
        nestner.load(copy)


@pytest.mark.parametrize(("context", "sees"), [("bilstm", True), ("none", False)])
def test_only_a_context_layer_lets_a_token_see_its_neighbours(tmp_path, context, sees):
    documents = [Document("Mr Bath left", [Entity(3, 7, "PER")]), Document("In Bath left")] * 20
    settings = TINY | {"encoder.context": context}
    tagger = nestner.train(documents, documents, output=tmp_path, settings=settings, threads=1)
    scores = [
        sum(e.score for e in tagger(each.text, threshold=0).entities if e.text == "Bath")
        for each in documents[:2]
    ]
    assert (
        (scores[0] - scores[1] > 0.5) if sees else scores[0] == pytest.approx(scores[1], abs=1e-4)
    )
