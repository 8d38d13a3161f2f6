from nestner import Document, Entity, evaluate
from nestner.document import Concept
from nestner.views.captions import caption
from nestner.views.html import document_fragment


def linked(*ids, labels="AAAA"):
    """An entity on each letter, with these ids. None is no entity."""
    entities = [
        Entity(at, at + 1, label, concepts=[Concept(id) for id in own.split()])
        for at, (own, label) in enumerate(zip(ids, labels, strict=False))
        if own is not None
    ]
    return [Document("abcd", entities)]


def counts(scores):
    return {name: (each.correct, each.spurious, each.missed) for name, each in scores.items()}


def test_a_mention_needs_all_its_ids_and_a_document_counts_each_once():
    report = evaluate(linked("x y", "x y", "z", None), linked("y x", "x", "", "w"))
    assert counts(report.concepts) == {"mentions": (1, 2, 2), "documents": (2, 1, 1)}
    assert report.to_dict()["concepts"]["documents"]["support"] == 3


def test_gold_spans_are_scored_apart():
    report = evaluate(linked("x", "y"), linked("x"), qualified=linked("x", "y"))
    assert report.concepts["mentions"].recall == 0.5
    assert report.concepts_on_gold["mentions"].recall == 1


def test_what_the_gold_does_not_link_is_not_judged():
    gold = linked("x", "", "y", None, labels="AABC")
    assert counts(evaluate(gold, linked("x", "u", "v", "w", labels="AABC")).concepts) == {
        f"{name}{label}": score
        for name in ("mentions", "documents")
        for label, score in {"": (1, 1, 1), ": A": (1, 0, 0), ": B": (0, 1, 1)}.items()
    }


def test_documents_are_scored_even_if_the_labels_differ():
    report = evaluate(linked("x"), linked("x", labels="Z"))
    assert counts(report.concepts) == {"mentions": (0, 1, 1), "documents": (1, 0, 0)}


def test_runners_up_do_not_count():
    entity = Entity(0, 1, "A", concepts=[Concept("x", "", 0.9), Concept("y", "", 0.8)])
    assert evaluate(linked("x"), [Document("abcd", [entity])]).concepts["documents"].f1 == 1


def test_a_prefix_may_be_absent_but_not_different(caplog):
    report = evaluate(linked("D1", "mesh:D2", "OMIM:3"), linked("MESH:D1", "MESH:D2", "Gene:3"))
    assert (counts(report.concepts)["mentions"], caplog.text.count("vocabulary")) == ((2, 1, 1), 0)
    evaluate(linked("MESH:D1"), linked("DOID:7"))
    assert "same vocabulary" in caplog.text


def test_nothing_is_reported_unless_both_sides_have_concepts():
    for gold, predicted in ("x", ""), ("", "x"):
        assert "concepts" not in evaluate(linked(gold), linked(predicted)).to_dict()


def test_the_views_show_the_concepts_as_text():
    concepts = [Concept("D1", "<b>Gout", 0.9), Concept("D2", "", 0.9), Concept("D3", "Less", 0.5)]
    entity = Entity(0, 1, "A", 0.5, concepts=concepts)
    assert caption(entity, scored=True) == "A 0.50 = <b>Gout (D1) + D2 0.90"
    assert 'data-label="A = &lt;b&gt;Gout (D1) + D2"' in document_fragment(Document("a", [entity]))
