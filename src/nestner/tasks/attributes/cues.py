"""How near each token is to a word such as "no" or "possible", in English or Spanish.

A few hundred examples never show every such word, so the attribute head gets these as a hint, and
learns what they are worth. The lists were written by a model. Stored models depend on them: a
change needs a new setting.
"""

import numpy as np
from numpy.typing import NDArray

from nestner.decoding.graphs import Arrays
from nestner.features.batch import Batch

NEGATES_NEXT = """no not without never neither nor none non denies denied deny denying negative
absence absent free lack lacks ruled rules resolved cannot fails failed unremarkable
sin ni nunca tampoco niega niegan nego negó negativo negativa negativos negativas ausencia ningún
ningun ninguna ninguno nada descarta descartan descartó descartado excepto salvo imposibilidad
incapacidad falta retirada suspende suspensión"""
NEGATES_LAST = """negative absent resolved ruled excluded unremarkable free none
negativo negativa negativos negativas neg ausente ausentes descartado descartada"""
DOUBTS = """if should unless whether possible possibly probable probably likely may might could
suspected suspicious suspicion suggests suggestive questionable rule versus vs
si posible posibles probable probables probablemente sospecha sugiere sugestivo sugestiva compatible
dudoso dudosa parece podría puede descartar"""
CLAUSE_ENDS = """. ; ! ? but however although though except which who because presents reports
pero aunque sino embargo porque presentando"""

_LISTS = [frozenset(words.split()) for words in (NEGATES_NEXT, NEGATES_LAST, DOUBTS, CLAUSE_ENDS)]
_KINDS = {word: [word in each for each in _LISTS] for words in _LISTS for word in words}
_NO_KIND = [False] * len(_LISTS)
# For one side of a token: whether its clause has a cue of each list there, and how near.
SIDE_WIDTH = 2 * (len(_LISTS) - 1)


def cues(batch: Batch, reads_forms: bool = False) -> Arrays:
    """`cues` [B, T, 2 * SIDE_WIDTH]: of the tokens before each, and of those after it."""
    kinds = np.array([_KINDS.get(word.lower(), _NO_KIND) for word in batch.distinct])[batch.words]
    kinds[np.arange(kinds.shape[1]) >= batch.lengths[:, None]] = False
    starts_line = batch.breaks > 0
    ends_line = np.roll(starts_line, -1, axis=1)
    before, after = _looking_back(kinds, starts_line), _looking_ahead(kinds, ends_line)
    if reads_forms and ":" in batch.distinct:
        # "Fever: no" gets the hints of "no fever", which a corpus of sentences can teach.
        before = np.maximum(before, _answered(kinds, batch, ends_line))
    return {"cues": np.concatenate([before, after], axis=2)}


def _answered(
    kinds: NDArray[np.bool_], batch: Batch, ends_line: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The hints for the name of a field whose whole answer is a cue."""
    follows_colon = np.roll(batch.words == batch.distinct.index(":"), 1, axis=1)
    is_last = np.arange(kinds.shape[1]) == batch.lengths[:, None] - 1
    is_alone = ends_line | is_last | np.roll(kinds[:, :, -1], -1, axis=1)
    answers = kinds.copy()
    answers[:, :, :-1] &= (follows_colon & is_alone)[:, :, None]
    reaches = _looking_ahead(answers, ends_line)[:, :, : SIDE_WIDTH // 2]
    return np.concatenate([reaches, reaches], axis=2)


def _looking_ahead(kinds: NDArray[np.bool_], ends_line: NDArray[np.bool_]) -> NDArray[np.float32]:
    return _looking_back(kinds[:, ::-1], ends_line[:, ::-1])[:, ::-1]


def _looking_back(kinds: NDArray[np.bool_], starts_line: NDArray[np.bool_]) -> NDArray[np.float32]:
    place = np.arange(kinds.shape[1], dtype=np.float32)[:, None]
    latest = np.full(kinds.shape, -1, dtype=np.float32)
    latest[:, 1:] = np.maximum.accumulate(np.where(kinds, place, -1), axis=1)[:, :-1]
    line = np.maximum.accumulate(np.where(starts_line[:, :, None], place, 0), axis=1)
    cue, clause_end = latest[:, :, :-1], latest[:, :, -1:]
    reaches = ((cue > clause_end) & (cue >= line)).astype(np.float32)
    return np.concatenate([reaches, reaches / np.sqrt(place - cue)], axis=2)
