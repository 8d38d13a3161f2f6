"""Every step by name, in the order in which they run."""

from collections.abc import Iterable

from nestner.config.spec import ModelSpec
from nestner.errors import NestnerError
from nestner.steps.abbreviations import Abbreviations
from nestner.steps.layout import Layout
from nestner.steps.linking import Linking
from nestner.steps.names import Names
from nestner.steps.negation import Negation
from nestner.steps.overlaps import Overlaps
from nestner.steps.repeats import Repeats
from nestner.steps.step import Options, Step
from nestner.steps.terms import TermLookup

STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        Layout,
        Abbreviations,
        Names,
        Overlaps,
        Repeats,
        TermLookup,
        Negation,
        Linking,
    )
}


def steps_of(spec: ModelSpec) -> list[Step]:
    """Those that a model lists."""
    return [new_step(name, spec.steps[name]) for name in STEPS if name in spec.steps]


def new_step(name: str, options: Options) -> Step:
    try:
        return STEPS[name](**options)
    except TypeError as error:
        raise NestnerError(f"a model cannot list the step {name!r} like this: {error}.") from None


def in_order(steps: Iterable[Step]) -> list[Step]:
    """A step replaces any before it that has its name."""
    by_name = {step.name: step for step in steps}
    return [by_name[name] for name in STEPS if name in by_name]
