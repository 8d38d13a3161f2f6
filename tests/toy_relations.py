"""A toy corpus whose relations nest, have two labels, join pieces and cross sentences."""

from random import Random

from nestner import Document, Entity
from nestner.relations import Relation, with_relations

DRUGS = ["aspirin", "heparin", "insulin", "codeine", "warfarin"]
ORGANS = ["lung", "skin", "liver", "bone"]
SIGNS = ["rash", "fever", "cough", "nausea"]


class _Writer:
    def __init__(self):
        self.text, self.entities, self.relations = "", [], []

    def say(self, words, label=None):
        start = len(self.text)
        self.text += words + " "
        return label and self.mark(start, start + len(words), label)

    def mark(self, start, end, label, fragments=()):
        self.entities.append(Entity(start, end, label, fragments=fragments))
        return self.entities[-1]

    def join(self, head, label, tail):
        self.relations.append(Relation(head, label, tail, is_directed=label != "Or"))


def _doses(out, random):
    for ending in "and", ".":
        drug = out.say(random.choice(DRUGS), "Drug")
        out.join(drug, "Dose", out.say(f"{random.randint(1, 9)} mg", "Amount"))
        out.say(ending)


def _nested(out, random):
    out.say("He has")
    organ = out.say(random.choice(ORGANS), "Organ")
    out.say("cancer .")
    out.join(out.mark(organ.start, organ.end + 7, "Disease"), "Site", organ)


def _in_pieces(out, random):
    first = out.say(random.choice(ORGANS), "Organ")
    out.say("or")
    second = out.say(random.choice(ORGANS), "Organ")
    out.say("cancer .")
    end = second.end + 7
    split = out.mark(first.start, end, "Disease", ((first.start, first.end), (end - 6, end)))
    out.join(split, "Site", first)
    out.join(out.mark(second.start, end, "Disease"), "Site", second)
    out.join(first, "Or", second)


def _effects(out, random):
    sign = out.say(random.choice(SIGNS), "Sign")
    verb = random.choice(["came from", "went with", "came and went with", "was noted , as was"])
    out.say(verb)
    drug = out.say(random.choice(DRUGS), "Drug")
    out.say(".")
    for word, label in ("came", "Causes"), ("went", "Treats"):
        if word in verb:
            out.join(drug, label, sign)


def _two_sentences(out, random):
    drug = out.say(random.choice(DRUGS), "Drug")
    out.say("was given . It caused")
    out.join(drug, "Causes", out.say(random.choice(SIGNS), "Sign"))
    out.say(".")


def notes(count, seed):
    random, documents = Random(seed), []
    for _ in range(count):
        out = _Writer()
        for write in random.sample([_doses, _nested, _in_pieces, _effects, _two_sentences], 2):
            write(out, random)
        documents.append(with_relations(Document(out.text.strip(), out.entities), out.relations))
    return documents
