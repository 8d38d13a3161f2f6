"""The words that name an entity or a relation, which all views share."""

from nestner.document import Concept, Entity
from nestner.evaluation.attribute_values import value_name
from nestner.evaluation.lengths import texts_of
from nestner.relations import Relation

_LONGEST_NAME = 48


def caption(entity: Entity, *, scored: bool = False) -> str:
    """The label, attributes and concepts, as in "Disease 0.98 [Negated] = Gout (D006073) 1.00"."""
    words = _named(entity.label, entity.score, scored)
    if values := described_values(entity, scored=scored):
        words += f" [{values}]"
    if entity.concepts:
        score = entity.concepts[0].score
        first = " + ".join(_concept(each) for each in entity.concepts if each.score == score)
        words += f" = {_named(first, score, scored)}"
    return words


def arrow(relation: Relation, *, scored: bool = False, plain: bool = False) -> str:
    """What follows a relation's head, as in "─Dose 0.91→ 5 mg". A `plain` one is in ASCII."""
    line, tip = ("-", "->") if plain else ("─", "→")
    words = _named(relation.label, relation.score, scored)
    return f"{line}{words}{tip if relation.is_directed else line} {short_quote(relation.tail)}"


def sentence_of(relation: Relation, *, scored: bool = False, plain: bool = False) -> str:
    return f"{short_quote(relation.head)} {arrow(relation, scored=scored, plain=plain)}"


def short_quote(entity: Entity) -> str:
    return abridged(quoted(entity), _LONGEST_NAME)


def described_values(entity: Entity, *, scored: bool) -> str:
    return ", ".join(
        _named(value_name(name, value), entity.attribute_scores.get(name), scored)
        for name, value in entity.attributes.items()
    )


def _concept(concept: Concept) -> str:
    if concept.name in ("", concept.id):
        return concept.id
    return f"{abridged(concept.name, _LONGEST_NAME)} ({concept.id})"


def _named(name: str, score: float | None, scored: bool) -> str:
    return f"{name} {score:.2f}" if scored and score is not None else name


def quoted(entity: Entity) -> str:
    """The entity's own words on one line, without those in its gaps."""
    return " ".join(" ... ".join(texts_of(entity)).split())


def abridged(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]}...{text[-longest // 2 :]}"
