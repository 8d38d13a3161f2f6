"""A baseline for negation: an entity is negated if a cue word stands near it, in its clause.

It has the lists that nestner's own models get as a hint. Dev chooses the window, and train says
which labels are ever negated.
"""

import re

from nestner.features.cues import CLAUSE_ENDS, NEGATES_LAST, NEGATES_NEXT

WINDOWS = (1, 2, 3, 4, 6, 8, 12, 20, 40)
_WORD = re.compile(r"\d+[.,]\d+|\w+|[^\w\s]|\n")
_BEFORE, _AFTER, _ENDS = (set(words.split()) for words in (NEGATES_NEXT, NEGATES_LAST, CLAUSE_ENDS))


def is_negated(entity):
    return entity.attributes.get("Assertion") == "Negated"


def _has_cue(words, cues):
    for word in words:
        if word in cues or word in _ENDS or word == "\n":
            return word in cues
    return False


def f1_of(documents, labels, window_before, window_after):
    right = said = gold = 0
    for document in documents:
        text = document.text
        for entity in document.entities:
            before = _WORD.findall(text[max(0, entity.start - 400) : entity.start].lower())[::-1]
            after = _WORD.findall(text[entity.end : entity.end + 100].lower())
            says = entity.label in labels and (
                _has_cue(before[:window_before], _BEFORE) or _has_cue(after[:window_after], _AFTER)
            )
            right += says and is_negated(entity)
            said, gold = said + says, gold + is_negated(entity)
    return 2 * right / (said + gold)


def baseline_f1(train, dev, test):
    """The F1 of `Assertion=Negated` on the gold spans of `test`."""
    labels = {entity.label for each in train for entity in each.entities if is_negated(entity)}
    windows = [(before, after) for before in WINDOWS for after in (0, 1, 2, 3, 6)]
    return f1_of(test, labels, *max(windows, key=lambda pair: f1_of(dev, labels, *pair)))
