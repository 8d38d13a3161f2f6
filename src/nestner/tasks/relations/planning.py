"""Which relations the data has, and which of them a run learns."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import replace

from nestner.config.settings import Config
from nestner.document import Document, Entity
from nestner.errors import NestnerError, suggest
from nestner.log import log
from nestner.relations import relations_of
from nestner.tasks.relations.kinds import Kind, kinds_in, merged
from nestner.tasks.relations.reach import measured, report_reach, usual_reach

# More labels than this are free text.
_MOST_LABELS = 200
_MOST_NAMED = 12


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings under `tasks.relations`. None leaves the choice to the data."""

    labels: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    undirected: tuple[str, ...] | None = None
    reach: Annotated[int, Meta(ge=2, le=512)] | None = None


def options_in(config: Config, name: str) -> Options | None:
    """None if the run learns no relations."""
    given = config.tasks.get(name, False)
    if isinstance(given, bool):
        return Options() if given else None
    try:
        return convert(given, Options)
    except ValidationError as error:
        raise NestnerError(f"tasks.{name} is wrong: {error}.") from None


def label_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(each.label for document in documents for each in relations_of(document))


def say_what_the_data_has(train: Sequence[Document]) -> None:
    if counts := label_counts(train):
        named = [f"{label} ({count:,})" for label, count in counts.most_common(_MOST_NAMED)]
        more = f" and {len(counts) - len(named)} more" if len(counts) > len(named) else ""
        log.info(
            "The data has relations, which --relations would learn: %s.", ", ".join(named) + more
        )


def kinds_to_learn(
    options: Options, train: Sequence[Document], earlier: Sequence[Kind]
) -> tuple[Kind, ...]:
    """The `earlier` model's relations are kept, whether the data has them or not."""
    kinds = merged([*kinds_in(map(relations_of, train)), *earlier])
    known = [kind.label for kind in kinds]
    if not kinds:
        raise NestnerError(
            "the training data has no relation between two entities. Leave out --relations, or "
            "set tasks.relations = false. `nestner stats FILE` shows what was read."
        )
    for label in (*(options.labels or ()), *(options.undirected or ())):
        if label not in known:
            raise NestnerError(f"the data has no relation {label!r}. {suggest(label, known)}")
    kinds = tuple(kind for kind in kinds if kind.label in (options.labels or known))
    if len(kinds) > _MOST_LABELS:
        raise NestnerError(
            f"the relations have {len(kinds):,} labels, and at most {_MOST_LABELS} can be learned. "
            "Name some in tasks.relations.labels."
        )
    if options.undirected is not None:
        return tuple(replace(k, is_directed=k.label not in options.undirected) for k in kinds)
    if undirected := [kind.label for kind in kinds if not kind.is_directed]:
        log.info(
            "By the data, these relations have no direction: %s. If that is wrong, set "
            "tasks.relations.undirected.",
            ", ".join(undirected),
        )
    return kinds


def chosen_reach(
    options: Options,
    config: Config,
    kinds: Sequence[Kind],
    splits: tuple[Sequence[Document], Sequence[Document]],
    least: int,
) -> int:
    """Says what lies beyond it, in the training data and in dev."""
    train, dev = (
        [
            each
            for each in measured(split, config)
            if not options.labels or each.relation.label in options.labels
        ]
        for split in splits
    )
    reach = options.reach or max(least, usual_reach(train))
    report_reach(train, kinds, reach, "Train")
    if dev:
        report_reach(dev, kinds, reach, "Dev")
    else:
        log.warning("The dev data has no relations, so they cannot be scored or calibrated.")
    skipped = sum(
        link.kind == "relation" and not all(isinstance(x, Entity) for _, x in link.arguments)
        for document in splits[0]
        for link in document.links
    )
    if skipped:
        log.warning("%d training relations join an event, and are not learned.", skipped)
    return reach
