"""Marking negated and uncertain entities by rule."""

from nestner.steps.negation.rules import Negation

__all__ = ["Negation"]
