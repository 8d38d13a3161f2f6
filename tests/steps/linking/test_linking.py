import logging
import pickle
import random
import re

import numpy as np
import pytest

from nestner import Document, Entity, NestnerError
from nestner.document import Concept
from nestner.formats.generic.term_lists import Term
from nestner.formats.options import ReadOptions
from nestner.steps.linking import Linking, similar_names
from nestner.steps.linking.synonyms import Synonyms
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.steps.linking.words import hashed, name_words, spelling_hash

NAMES = """\
Breast Neoplasms|Disease|V:breast
Breast Cancer|Disease|V:breast
Ovarian Neoplasms|Disease|V:ovary
Ovarian Cancer|Disease|V:ovary
Skin Neoplasms|Disease|V:skin
Hypertension|Disease|V:pressure
Anemia, Hemolytic|Disease|V:anemia
Coronary Artery Disease|Disease|V:cad
Crohn Disease|Disease|V:crohn
Rheumatoid Arthritis|Disease|V:joints
RA|Disease|V:joints
Seizures, Febrile|Disease|V:febrile
Diabetes Mellitus, Type 1|Disease|V:type1
Diabetes Mellitus, Type 2|Disease|V:type2
Common Cold|Disease|V:cold
Cold|Disease|V:cold
Obstructive Lung Disease|Disease|V:lung
COLD|Disease|V:lung
beta-Thalassemia|Disease|V:beta
Sjogren Syndrome|Disease|V:dry
糖尿病|Disease|V:zh
Cocaine Abuse|Disease|V:abuse
Amrubicin|Chemical|V:amrubicin
Phenobarbital|Chemical|V:barbital
Insulin|Chemical|V:insulin
Uric Acid|Chemical|V:urate
Urate Oxidase|Chemical|V:enzyme
Raloxifene Hydrochloride|Chemical|V:raloxifene
Magnesium|Chemical|V:magnesium
Skin|Anatomy|V:hide
Coronary Artery|Anatomy|V:artery
Mice|Organism|V:mice
"""


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    path = tmp_path_factory.mktemp("linking") / "names.tsv"
    path.write_text(NAMES.replace("|", "\t"), encoding="utf-8")
    return path


@pytest.fixture
def step(names):
    return Linking([(None, names)], ReadOptions())


def marked(markup):
    """From "[words]" for a disease, "[words/Label]" or "[words/Label/id id]"."""
    text, entities = "", []
    for number, part in enumerate(re.split(r"[\[\]]", markup)):
        words, label, ids, *_ = [*part.split("/"), "", ""] if number % 2 else (part, "", "")
        if number % 2:
            concepts = [Concept(id) for id in ids.split()]
            entities.append(
                Entity(len(text), len(text + words), label or "Disease", concepts=concepts)
            )
        text += words
    return Document(text, entities)


def ids(step, markup):
    entities = step(marked(markup)).entities
    return [" ".join(c.id.removeprefix("V:") for c in each.concepts) for each in entities]


def taught(step, *markups, labels=()):
    return step.for_model(labels, Linking.learn([marked(each) for each in markups]))


def test_a_chemical_is_found_by_its_formula_its_acid_or_its_salt(step):
    markup = "[Mg2+/Chemical], [urate/Chemical], [raloxifene/Chemical], [mg/Chemical], [Mg]"
    assert ids(step, markup) == ["magnesium", "urate", "raloxifene", "", ""]


def test_a_cancer_is_a_neoplasm_though_no_synonym_shows_it(tmp_path):
    path = tmp_path / "names.csv"
    path.write_text("term,id\nCancer,V:any\nLiver Neoplasms,V:liver\n")
    assert ids(Linking([(None, path)], ReadOptions()), "[liver cancers]") == ["liver"]


def test_a_concept_has_its_id_its_preferred_name_and_a_score(step):
    exact, near = step(marked("[breast cancer], [metastatic breast cancer]")).entities
    assert exact.concepts == (Concept("V:breast", "Breast Neoplasms", 1.0),)
    assert near.concepts[0].id == "V:breast"
    assert 0.5 < near.concepts[0].score < 1


@pytest.mark.parametrize(
    ("mention", "id"),
    [
        ("BREAST CANCERS", "breast"),
        ("cancer of the breast", "breast"),
        ("haemolytic\nanaemia", "anemia"),
        ("Crohn’s disease", "crohn"),
        ("β thalassaemia", "beta"),
        ("Sjögren's syndrome", "dry"),
        ("type II diabetes mellitus", "type2"),
        ("type 1 diabetes", "type1"),
        ("hypertensive", "pressure"),
        ("skin cancer", "skin"),  # The other synonyms show that "cancer" is "neoplasm".
        ("型糖尿病", "zh"),
        ("breast and ovarian cancer", "breast ovary"),
        ("skin, breast or ovarian neoplasms", "skin breast ovary"),
        ("skin and ovarian cancer", "skin ovary"),  # and not the organ
        ("hypotension", ""),
        ("type 3 diabetes mellitus", ""),
        ("non-breast cancer", ""),
        ("seizures", ""),
        ("gout", ""),
        ("?!", ""),
        ("cancer " * 100, ""),
    ],
)
def test_variants_are_linked_and_other_things_are_not(step, mention, id):
    assert ids(step, f"[{mention}]") == [id]


def test_inner_outer_and_discontinuous_entities_are_linked_apart(step):
    entities = [
        Entity(0, 31, "Disease"),
        Entity(8, 23, "Anatomy"),
        Entity(33, 58, "Disease", fragments=((33, 39), (52, 58))),
    ]
    linked = step(Document("diffuse coronary artery disease; breast and ovarian cancer", entities))
    assert [[c.id for c in e.concepts] for e in linked.entities] == [
        ["V:cad"],
        ["V:artery"],
        ["V:breast"],
    ]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[RA] hurts", ["joints"]),
        ("[Retinal atrophy] ([RA]) came. [RA] went.", ["", "", ""]),
        ("[CAD] (coronary artery disease) and [CAD]", ["cad", "cad"]),
        ("Rare coronary artery (CA) lesions: [CA disease]", ["cad"]),
        ("[Amrubicin/Chemical] ([SM-5887/Chemical]), [SM-5887/Chemical]", ["amrubicin"] * 3),
        ("[PB/Chemical] is short for [phenobarbital/Chemical]", ["barbital"] * 2),
        ("[cold] is a [common cold]", ["cold"] * 2),
        ("[COLD] is an [obstructive lung disease]", ["lung"] * 2),
    ],
)
def test_the_document_decides_what_a_short_name_means(step, markup, expected):
    assert ids(step, markup) == expected


def test_a_name_of_two_concepts_is_no_certain_link(step):
    assert step(marked("[cold]")).entities[0].concepts[0].score < 1


def test_labels_help_where_they_correspond(step, caplog):
    step = step.for_model(["SpecificDisease", "Drug", "Anatomy", "Species", "Gene"])
    markup = "[left coronary artery/Anatomy] [early coronary artery disease/SpecificDisease]"
    assert ids(step, markup + " [cocaine/Drug] [old mice/Species]") == ["artery", "cad", "", "mice"]
    with caplog.at_level(logging.INFO):
        found = ids(step, "[insulin/Gene] [insulin receptor/Gene] [RA/Gene]")
    assert found == ["insulin", "", ""]
    assert caplog.text.count("no label for 'Gene'") == 1


def test_labels_that_correspond_to_nothing_block_nothing(step):
    assert ids(step.for_model(["PROBLEM"]), "[hypertensive/PROBLEM]") == ["pressure"]


def test_a_name_without_an_id_is_its_own_id(tmp_path):
    (path := tmp_path / "people.txt").write_text("Long John Silver\n", encoding="utf-8")
    linked = Linking([(None, path)], ReadOptions())(marked("[Long John Silver's/PER]"))
    assert linked.entities[0].concepts == (Concept("Long John Silver", "Long John Silver", 1.0),)


def test_an_entity_keeps_the_concepts_that_it_has(step):
    assert ids(step, "[hypertension/Disease/own] [hypertension]") == ["own", "pressure"]


def test_training_mentions_are_synonyms_and_the_majority_wins(step):
    usual, rare = "[high blood pressure/Disease/V:pressure]", "[high blood pressure/Disease/V:cad]"
    markup = "[high blood pressure] [very high blood pressure]"
    assert ids(step, markup) == ["", ""]
    assert ids(taught(step, usual, rare, usual), markup) == ["pressure"] * 2


def test_learned_ids_need_no_prefix_and_teach_which_labels_correspond(step):
    step = taught(
        step,
        "[HTN/Modifier/pressure] [mild hypertension/Modifier/pressure]",
        labels=["Disease", "Chemical", "Anatomy", "Species", "Modifier"],
    )
    assert ids(step, "[HTN/Modifier] [hypertensive/Modifier]") == ["pressure"] * 2


def test_an_id_that_is_only_by_chance_in_the_vocabulary_teaches_nothing(tmp_path):
    (path := tmp_path / "names.csv").write_text("term,id\nGout,12\n", encoding="utf-8")
    step = taught(Linking([(None, path)], ReadOptions()), "[p53/Gene/NCBIGene:12]")
    assert ids(step, "[p53/Gene]") == [""]


def test_an_id_beyond_the_vocabulary_is_given_only_by_another_edition_of_it(step):
    new = "[gout/Disease/V:gout] [hypertension/Disease/V:old]"
    known = "[HTN/Disease/V:pressure] [IBD/Disease/V:crohn] [CHD/Disease/V:cad]"
    markup = "[gout] [hypertension] [acute gout]"
    assert ids(taught(step, new, known), markup) == ["gout", "pressure", ""]
    assert ids(taught(step, new, "[HTN/Disease/V:pressure]"), markup) == ["", "pressure", ""]


def test_what_is_learned_holds_no_word_and_keeps_its_meaning(step):
    assert Linking.learn([marked("[gout]")]) is None
    content = Linking.learn([marked("[Raised β-pressures of type II/Disease/V:pressure]")])
    assert content == STORED
    assert ids(step.for_model((), STORED), "[raised beta pressure, type 2]") == ["pressure"]


STORED = (
    b'{"format_version":1,"synonyms":[[6534418881328497816,[-8506826581097138761,-673343236856'
    b'2007966,-5895704851927774189,3197171646170656556,7813587015057732635],1,"Disease",["V:pr'
    b'essure"],1]]}'
)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"{", "damaged"), (b'{"format_version":2,"synonyms":[]}', "later nestner")],
)
def test_unreadable_synonyms_are_refused(step, content, message):
    with pytest.raises(NestnerError, match=message):
        step.for_model((), content)


def test_a_pickle_needs_no_file(tmp_path):
    (path := tmp_path / "names.tsv").write_text("Gout\tDisease\tV:gout\n", encoding="utf-8")
    plain = Linking([(None, path)], ReadOptions())
    step = taught(plain, "[podagra/Disease/V:gout]")
    assert ids(step, "[podagra]") == ["gout"]
    path.unlink()
    copy = pickle.loads(pickle.dumps(step))
    assert ids(copy, "[podagra]") == ["gout"]
    path.write_text("term\tlabel\tid\nGout\tDisease\tV:other\n")
    assert copy.digest() == step.digest() != Linking([(None, path)], ReadOptions()).digest()


@pytest.mark.parametrize(
    ("left", "right", "is_same"),
    [
        ("non-steroidal", "Nonsteroidal", True),
        ("ADRs", "ADR", True),
        ("AIDS", "AID", False),
        ("1,2-diol", "12-diol", False),
        ("CD4+", "CD4", False),
    ],
)
def test_which_spellings_are_the_same(left, right, is_same):
    assert (spelling_hash(name_words(left)) == spelling_hash(name_words(right))) == is_same


@pytest.mark.parametrize("seed", range(10))
def test_the_index_finds_what_comparing_every_name_finds(seed):
    chance = random.Random(seed)
    words = [stem + end for stem in ("hepat", "nephr", "neur") for end in ("ic", "ical", "opathy")]
    words += ["acute", "1", "lung"]
    names = list({frozenset(chance.sample(words, chance.randint(1, 4))): 0 for _ in range(40)})
    terms = [
        Term(" ".join(sorted(name)), chance.choice("AAB"), str(chance.randrange(15)))
        for name in names
    ]
    index = Vocabulary.of(terms)
    search = similar_names.SimilarNames(index, Synonyms(index, []))
    suitable = np.array([label == "A" for label in index.labels.listed()])
    weight = {word: index.weight_of(hashed(word)) for word in words}

    def score(mention, name):
        shared = covered = 0
        for word in mention:
            forms = [(index.words.at(n), s) for n, s in index.variants_of(word, hashed(word))]
            for form, similarity in [each for each in [(word, 1), *forms] if each[0] in name][:1]:
                shared += similarity * (weight[word] + weight[form])
                covered += weight[form]
        own = sum(map(weight.get, name))
        extra = max(0, own - covered - similar_names.FREE_WEIGHT)
        total = own + sum(map(weight.get, mention)) + similar_names.EXTRA_WORD_PENALTY * extra
        return min(shared / total, 0.99)

    for _ in range(10):
        mention = chance.sample(words, chance.randint(1, 3))
        scores = [score(mention, n) for n, t in zip(names, terms, strict=True) if t.label == "A"]
        expected = sorted((s for s in scores if s >= similar_names.LEAST_SCORE), reverse=True)
        found = [score for _, score in search.nearest(mention, suitable)]
        assert found == pytest.approx(expected[: similar_names.MOST_NAMES], abs=1e-4)
