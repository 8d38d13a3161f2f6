"""In these texts, [+x] is an affirmed entity, [-x] a negated one and [?x] an uncertain one."""

import pickle
import random
import re
import textwrap
from importlib.resources import files

import pytest

from nestner import Document, Entity, NestnerError
from nestner.steps.negation import Negation
from nestner.steps.negation.cues import parse_cues

MARKS = {"+": {}, "-": {"Negated": True}, "?": {"Uncertain": True}}
RULES = Negation()


def parsed(marked):
    """Brackets may nest, and a capital after the sign gives a label other than T."""
    text, entities, opened = "", [], []
    for sign, label, end, other in re.findall(r"\[([-+?])(?:([A-Z]):)?|(\])|(.)", marked, re.S):
        if sign:
            opened.append((len(text), label or "T", MARKS[sign]))
        elif end:
            start, label, attributes = opened.pop()
            entities.append(Entity(start, len(text), label, attributes=attributes))
        text += other
    return Document(text, entities)


def check(marked, rules=RULES):
    right = parsed(marked)
    found = rules(right.with_entities(Entity(e.start, e.end, e.label) for e in right.entities))
    assert [(e.text, e.attributes) for e in found.entities] == [
        (e.text, e.attributes) for e in right.entities
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "No [-fever], [-chills] or productive [-cough], but a [+rash].",
        "She denies pain in the chest, [-nausea] and [-vomiting]. [+Asthma] since 2001.",
        "He doesn’t have [-diabetes], and isn't [-jaundiced].",
        "No evidence of a 2.5 cm [-mass] or [-edema].",
        "[-Pneumonia] and [-edema] were ruled out.",
        "The [+x-ray] was negative for [-fracture].",
        "[-HIV]-negative patients with [+asthma] were [-seizure]-free.",
        "No [-pain] in the [+A:arm] or [+A:leg], or [-fever].",
        "No [-toxicity] was seen in [+S:rats] given [+C:cisplatin].",
        "No [+C:cisplatin]-induced [-nephrotoxicity].",
        "In the absence of [-caffeine], [+aspirin] (5 mg) was safe.",
        "No [-E. coli] or [-S. aureus].",
        "Possible [?pneumonia]. [?Fracture] cannot be excluded. R/O [?sepsis].",
        "No complaints today, she has [+asthma]. No pallor, possible [?anemia].",
        "No findings suggestive of [-pneumonia]. She denies that she has [-gout].",
        "No [-myocardial infarction] ([-MI]) or [-stroke] (but [+asthma]).",
        "[-Heart failure] ([-HF]) was not observed. No [-bleeding] ([-melena], [-epistaxis]).",
        "[-Edema] (-), [-rash] ( – ), [?gout] (?), [+asthma] (+). She DOESN'T have [-fever].",
        "No [-fever], probable [?asthma].",
        "Niega [-fiebre], [-tos] o [-disnea], pero refiere [+cefalea].",
        "No se observan signos de [-neumonía] ni [-derrame].",
        "[+Diabetes] no controlada, [+asma] y [+gota].",
        "[-Hemocultivos] negativos. Sospecha de [?neumonía].",
        "No se puede descartar [?fractura]. SIN [-FIEBRE]. Se descarto [-sepsis].",
    ],
)
def test_a_cue_reaches_its_own_list_and_no_further(marked):
    check(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "[-Nausea]: No\n[+Cough]: Yes",
        "[-Nausea]: No [+Cough]: Yes",
        "[-Fever]: no",
        "[-Fever]? No. [+Cough]? Yes.",
        "[-Fiebre]: no; [+tos]: sí",
        "[-Allergies] - none",
        "[?Asthma]: unknown",
        "[+Chest]: no [-wheeze]",
        "Denies: [-fever], [-cough]",
        "no [-rash]\n[+asthma]\n[+diabetes]",
        "no [-rash]\r\n[+asthma]\r\n[+diabetes]",
        "- no [-rash] on either arm or on either leg,\n- [+asthma] since she was a small child",
        "1. No [-rash] on either arm or on either leg\n2. [+Asthma] since she was a small child",
        "No\n\n[+Asthma]",
        "No [-fever] or\n[-cough]",
    ],
)
def test_fields_and_list_items_stand_alone(marked):
    check(marked)


@pytest.mark.parametrize("width", range(36, 80, 4))
def test_wrapping_changes_nothing(width):
    sentence = (
        "When seen this morning she had no evidence of [-fever], [-chills], [-night sweats], "
        "[-nausea] or [-vomiting], and there was no sign of any [-rash] although [+asthma] remains."
    )
    right = parsed(sentence)
    wrapped = Document(
        textwrap.fill(right.text, width), [Entity(e.start, e.end, "T") for e in right.entities]
    )
    assert [e.attributes for e in RULES(wrapped).entities] == [e.attributes for e in right.entities]


@pytest.mark.parametrize(
    "marked",
    [
        "The scan does not exclude a [?fracture].",
        "No change in the [+edema].",
        "No significant increase in [+edema].",
        "She does not take anything for her [+asthma].",
        "[+Aspirin] did not prevent [+stroke].",
        "Not only [+fever], with or without [+cough].",
        "Gram-negative [+sepsis]; [+disease]-free survival.",
        "[+non-small cell [+A:lung] cancer] and [+asthma]",
        "[+Migraine without [-aura]], [+asthma] and [+gout]",
        "Nitric oxide (NO) is a gas. NO [+synthase] makes it.",
        "[+C:NO] [+toxicity]",
        "It was the sin of [+pride], and Ni [+allergy] is common.",
        "Sin embargo, [+fiebre].",
    ],
)
def test_some_words_only_look_like_cues(marked):
    check(marked)


def test_only_the_head_of_a_negated_name_is_negated():
    check("No [-[+A:lung] [-P:cancer]] or [-chest [-pain]].")
    check("Sin [-[-P:cáncer] de [+A:pulmón]].")
    check("No [-change in vision].")


def test_the_rules_replace_an_earlier_answer_and_keep_the_rest():
    earlier = {"attributes": {"Negated": True, "Side": "left"}, "attribute_scores": {"Negated": 1}}
    (entity,) = RULES(Document("A rash.", [Entity(2, 6, "T", 0.5, **earlier)])).entities
    assert (entity.attributes, entity.attribute_scores, entity.score) == ({"Side": "left"}, {}, 0.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_own_cues_add_to_the_lists_and_overrule_them(tmp_path, encoding):
    cues = "# German\r\n[Negates following]\r\nkein(|e|en), frei von\r\n[not cues]\r\nresolved\r\n"
    (tmp_path / "cues.txt").write_bytes(cues.encode(encoding))
    rules = pickle.loads(pickle.dumps(Negation(cues=tmp_path / "cues.txt")))
    check("Keine [-Übelkeit]. Frei von [-Fieber]. No [-cough]. The [+rash] resolved.", rules)
    check("Keine [+Übelkeit]. The [-rash] resolved.")
    assert rules.digest() != RULES.digest() == Negation().digest()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("kein\n", "1: a cue needs a section"),
        ("\n[negates folowing]\nkein", "2: there is no section.*negates following"),
        ("[lists]\noder | und", "2: .*between single words"),
        ("[lists]\n", "from 1 to"),
    ],
)
def test_a_bad_file_of_cues_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "cues.txt").write_text(content)
    with pytest.raises(NestnerError, match=message):
        Negation(cues=tmp_path / "cues.txt")


def test_any_spans_are_kept_and_other_paragraphs_change_nothing():
    words = ["no", "sin", "non", "or", "of", "negative", "possible", "rash", "de", *"-(),.:?\n "]
    for seed in range(300):
        chance = random.Random(seed)
        text = "was " + " ".join(chance.choices(words, k=12))
        starts = chance.sample(range(len(text)), 4)
        entities = [Entity(s, min(len(text), s + chance.randint(1, 15)), "T") for s in starts]
        alone = RULES(Document(text, entities))
        longer = RULES(Document(text + "\n\n(-)", entities))
        assert alone.entities == Document(text, entities).entities
        assert [e.attributes for e in alone.entities] == [e.attributes for e in longer.entities]


def test_skipping_statements_without_a_key_word_changes_nothing():
    cues = files("nestner.steps.negation")
    slow, chance, marked = Negation(), random.Random(0), 0
    for finder, name in (slow._english, "english.txt"), (slow._spanish, "spanish.txt"):
        finder.key_words = frozenset({"x"})
        for cue in parse_cues(cues.joinpath(name).read_text("utf-8").splitlines(), name):
            phrase = " ".join(chance.choice(sorted(place)) for place in cue.places)
            document = parsed(chance.choice(["[+x] {} [+x]", "[+x]: {}"]).format(phrase))
            found = [each.attributes for each in RULES(document).entities]
            assert found == [each.attributes for each in slow(document).entities], phrase
            marked += any(found)
    assert marked > 100
