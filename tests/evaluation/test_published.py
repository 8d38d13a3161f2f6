"""The Multiple LSTM-CRF paper's figures, from its corpora and its released predictions."""

import pytest

from nestner import evaluate, read
from nestner.corpus_stats import corpus_stats
from nestner.evaluation.metrics import METRICS

# F1 in Tables 4 to 6. The paper leaves a cell blank where the gold has at most one unit.
SCORES = {
    "genia.mlc": [77.6, 80.7, 63.8, 41.7, 82.2, 27.9, None, 47.8, 0],
    "genia.pyramid": [78.0, 81.1, 65.2, 46.1, 82.4, 33.4, None, 49.5, 20.9],
    "germeval.biaffine": [86.6, 88.4, 76.6, 78.1, 75.0, 55.7, None, 64.3, 20.8],
    "waiting-list.pyramid": [78.6, 79.0, 78.1, 84.7, 69.3, 54.9, 73.7, 57.9, None],
}

COUNTS = "tokens sentences entities nested different_type same_type multi_label"
TABLE_1 = {
    "genia/test": ([57021, 1854, 5474, 1130, 589, 547, 0], [30.8, 2.9, 20.6]),
    "genia/dev": ([48932, 1669, 4337, 727, 369, 358, 0], [29.3, 3.1, 16.8]),
    "germeval/train": ([452853, 24000, 31545, 4721, 4230, 536, 2], [18.9, 1.4, 15.0]),
    "germeval/test": ([96499, 5100, 6693, 986, 892, 93, 2], [18.9, 1.4, 14.7]),
    "germeval/dev": ([41653, 2200, 2886, 407, 366, 44, 0], [18.9, 1.5, 14.1]),
    "waiting-list/train": ([149574, 8014, 35480, 16456, 12635, 0, 4241], [18.7, 2.6, 46.4]),
    "waiting-list/test": ([18436, 990, 4289, 1969, 1555, 0, 470], [18.6, 2.7, 45.9]),
    "waiting-list/dev": ([16754, 890, 3971, 1856, 1398, 0, 502], [18.8, 2.6, 46.7]),
}


@pytest.mark.parametrize("system", SCORES)
def test_released_predictions_get_the_published_scores(system, corpora):
    gold = read(corpora / system.partition(".")[0] / "test.iob2")
    report = evaluate(gold, read(corpora.parent / "metrics" / "published" / f"{system}.jsonl"))
    scores = [getattr(report, name) for name in METRICS]
    assert [round(100 * each.f1, 1) if each.support > 1 else None for each in scores] == SCORES[
        system
    ]


@pytest.mark.parametrize("split", TABLE_1)
def test_stats_gives_table_1(split, corpora, monkeypatch):
    # The recall ceilings would take most of the time, and are not in the table.
    monkeypatch.setattr("nestner.corpus_stats.PRESETS", {})
    stats = corpus_stats(read(corpora / f"{split}.iob2"))
    counts, ratios = TABLE_1[split]
    assert [getattr(stats, name) for name in COUNTS.split()] == counts
    averages = stats.average_sentence_length, stats.average_entity_length, 100 * stats.nested_share
    assert [round(each, 1) for each in averages] == ratios
