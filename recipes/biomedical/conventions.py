"""The biomedical corpora under one set of labels, each with what its annotators looked for."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import nestner
from nestner import Coverage, Document, Entity

CORPORA = Path(os.environ.get("NESTNER_CORPORA", "../shared/corpora"))

_BODY_PARTS = ("Organ", "Multi-tissue_structure", "Organism_subdivision", "Anatomical_system")
_ANATOMY = dict.fromkeys(
    (
        *_BODY_PARTS, "Tissue", "Cell", "Cellular_component", "Organism_substance",
        "Immaterial_anatomical_entity", "Developing_anatomical_structure",
    ),
    "Anatomy",
)  # fmt: skip
LABELS = {
    "bc5cdr": {"Disease": "Disease", "Chemical": "Chemical"},
    "ncbi-disease-linked": dict.fromkeys(
        ("SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention"), "Disease"
    ),
    "drugprot": {"CHEMICAL": "Chemical", "GENE": "Gene"},
    "nlm-gene": {"Gene": "Gene", "FamilyName": "Gene"},
    "linnaeus": {"Species": "Species"},
    "craft": {"NCBITaxon": "Species"},
    "anatem": _ANATOMY,
    "bionlp13cg": {
        **_ANATOMY, "Gene_or_gene_product": "Gene", "Organism": "Species",
        "Simple_chemical": "Chemical", "Amino_acid": "Chemical",
    },
}  # fmt: skip
# These have no published dev set, so every tenth training document stands in for one.
_WITHOUT_DEV = ("nlm-gene", "linnaeus")
# Its dev set is as large as its training set, so only every fifth abstract of that is held out.
_WITH_LARGE_DEV = "bc5cdr"
# The model also learns which ids these give their mentions, for `--link`.
WITH_DISEASES = ("bc5cdr", "ncbi-disease-linked")
# Their licences allow no commercial use, or they state none.
_CRAFT_LEFT_OUT = ("15917436", "16221973", "16870721", "11597317")
# AnatEM's tumours and lesions are often, but not always, what the other corpora call diseases.
_LESIONS = ("Cancer", "Pathological_formation")
# Some corpora mark these, but they name no species and no part of the body.
_GENERIC = {
    "Anatomy": re.compile(r"cell(s|ular| lines?)?|(sample|specimen|extract|section)s?|dna"),
    "Species": re.compile(
        r"(.* )?(\w*patient|animal|individual|organism|person|people|wom[ae]n|m[ae]n|child"
        r"|children|infant|boy|girl|participant|subject|donor|volunteer|male|female|species"
        r"|vir(us|al|use)|bacteri(a|al|um)|mammal(ian)?|(in)?vertebrate|eukaryot(e|ic))s?"
    ),
}
_AFTER_STRAIN = re.compile(r"(?<=[ -])(mice|mouse|rats?|rabbits?)$")
_SENTENCE_END = re.compile(r"\n+|(?<=[\w)\]%]{3}[.?]) +(?=[A-Z])")
_WORD = re.compile(r"\w+")
_LONGEST_TERM = 3


def published(name: str, split: str) -> list[Document]:
    path = CORPORA / name / f"{split}.jsonl.gz"
    return nestner.read(path) if path.exists() else []


def _own_split(name: str, split: str) -> list[Document]:
    if split == "test" or name not in (*_WITHOUT_DEV, _WITH_LARGE_DEV):
        return published(name, split)
    divided, step = ("train", 10) if name in _WITHOUT_DEV else ("dev", 5)
    documents = published(name, divided)
    held_out = documents[step - 1 :: step]
    del documents[step - 1 :: step]
    if split == "dev":
        return held_out
    return documents if divided == "train" else published(name, "train") + documents


def corpus(name: str, split: str) -> list[Document]:
    documents = _own_split(name, split)
    if split == "train":
        documents = [each for each in documents if may_train_on(each)]
    return [_renamed(document, name) for document in documents]


def may_train_on(document: Document) -> bool:
    numbers, openings = _held_out()
    return str(document.id).removeprefix("PMID-") not in numbers and (
        _opening(document) not in openings
    )


@cache
def _held_out() -> tuple[set[str], set[str]]:
    with (CORPORA / "overlaps.tsv").open(encoding="utf-8") as file:
        numbers = {row["pmid"] for row in csv.DictReader(file, delimiter="\t")}
    scored = [d for name in LABELS for split in ("dev", "test") for d in _own_split(name, split)]
    numbers |= {*_CRAFT_LEFT_OUT, *(str(d.id).removeprefix("PMID-") for d in scored)}
    return numbers, set(map(_opening, scored))


def _opening(document: Document) -> str:
    return "".join(_WORD.findall(document.text[:300].lower()))[:50]


def _renamed(document: Document, name: str) -> Document:
    text, labels, entities = document.text, LABELS[name], set()
    for each in document.entities:
        label = labels.get(each.label)
        if not label or each.fragments:
            continue
        # "Epstein-Barr virus" is a species, though "virus" is none.
        words = each.text.lower()
        if label in _GENERIC and _GENERIC[label].fullmatch(words) and " virus" not in words:
            continue
        animal = label == "Species" and _AFTER_STRAIN.search(each.text)
        start = each.start + (animal.start() if animal else 0)
        concepts = each.concepts if name in WITH_DISEASES else ()
        entities.add(Entity(start, each.end, label, concepts=concepts))
    # Only DrugProt marks names inside names: the chemicals in those of genes.
    coverage = Coverage(set(labels.values()), flat=name != "drugprot")
    lesions = [(each.start, each.end) for each in document.entities if each.label in _LESIONS]
    meta = {"corpus": name, "lesions": lesions}
    return Document(text, _in_order(entities), id=document.id, meta=meta, annotated=coverage)


def _in_order(entities: Iterable[Entity]) -> list[Entity]:
    return sorted(entities, key=lambda each: (each.start, -each.end, each.label))


def with_inner_anatomy(document: Document) -> Document:
    """No corpus marks "lung" in "lung cancer", so a list of body parts does."""
    hosts = [(each.start, each.end) for each in document.entities if each.label == "Disease"]
    hosts += document.meta["lesions"]
    inner = (part for start, end in hosts for part in body_parts_in(document.text, start, end))
    entities = _in_order({*document.entities, *inner})
    return replace(document, entities=entities, meta={"corpus": document.meta["corpus"]})


def body_parts_in(text: str, start: int, end: int) -> Iterator[Entity]:
    """The longest matches, from left to right, that are less than the whole stretch."""
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    while words:
        first = words[0][0]
        ends = [
            last
            for _, last in words[:_LONGEST_TERM]
            if text[first:last].lower() in _body_parts() and (first, last) != (start, end)
        ]
        if ends:
            yield Entity(first, ends[-1], "Anatomy")
        words = [word for word in words[1:] if not ends or word[0] > ends[-1]]


@cache
def _body_parts() -> set[str]:
    """A string counts if it is marked so in at least half its uses outside other entities."""
    marked, unmarked = Counter[str](), Counter[str]()
    kinds = (*_BODY_PARTS, "Tissue", "UBERON")
    for name in ("anatem", "craft"):
        for document in filter(may_train_on, published(name, "train")):
            parts = (each.text for each in document.entities if each.label in kinds)
            marked.update(part.lower() for part in parts if part[1:].islower() and len(part) > 2)
            taken = {place for each in document.entities for place in range(each.start, each.end)}
            words = _WORD.finditer(document.text)
            unmarked.update(word[0].lower() for word in words if word.start() not in taken)
    vague = {"tissue", "tissues", "organ", "organs", "body", "adult", "system", "systemic"}
    return {part for part, count in marked.items() if count >= unmarked[part]} - vague


def sentences(document: Document) -> Iterator[Document]:
    """No cut runs through an entity."""
    cuts = (match.end() for match in _SENTENCE_END.finditer(document.text))
    taken = {place for each in document.entities for place in range(each.start + 1, each.end)}
    for start, end in pairwise([0, *(cut for cut in cuts if cut not in taken), len(document.text)]):
        inside = [
            replace(each, start=each.start - start, end=each.end - start)
            for each in document.entities
            if start <= each.start < end
        ]
        if text := document.text[start:end].rstrip():
            yield Document(text, inside, meta=document.meta, annotated=document.annotated)
