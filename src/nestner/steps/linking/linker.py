"""Chooses among each mention's candidates, in the light of the rest of its document."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

from nestner.document import Concept, Document
from nestner.steps.linking.learned import Synonym
from nestner.steps.linking.mentions import coordinations, mention_texts
from nestner.steps.linking.search import Candidate, Search, best_first
from nestner.steps.linking.vocabulary import Vocabulary

# These were chosen on the dev sets of NCBI and BC5CDR.
LEAST_RANK = 0.55
_BONUS_IN_DOCUMENT = 0.1
_BONUS_COORDINATION = 0.05
_LEAD_OF_LATER_TEXT = 0.2
# For an exact name that several concepts have, or that is only another name for the mention.
_DOUBTFUL_SCORE = 0.8


class Linker:
    def __init__(
        self, vocabulary: Vocabulary, synonyms: Sequence[Synonym], model_labels: Collection[str]
    ) -> None:
        self._vocabulary = vocabulary
        self._search = Search(vocabulary, synonyms, model_labels)
        self._candidates = lru_cache(1 << 16)(self._candidates_of_texts)
        self._concepts = lru_cache(1 << 16)(self._concepts_of)

    def link(self, document: Document) -> Document:
        """An entity that already has concepts keeps them."""
        if not document.entities:
            return document
        mentions = list(
            zip(mention_texts(document), (e.label for e in document.entities), strict=True)
        )
        found = {mention: self._candidates(*mention) for mention in mentions}
        certain = {each for own in found.values() if _is_certain(own) for each in own[0].concepts}

        def rank(candidate: Candidate) -> float:
            is_supported = certain.issuperset(candidate.concepts)
            return candidate.rank + (_BONUS_IN_DOCUMENT if is_supported else 0)

        chosen = {}
        for mention, own in found.items():
            if own and rank(best := max(own, key=rank)) >= LEAST_RANK:
                is_ambiguous = best.score == 1 and not _is_certain(own)
                score = _DOUBTFUL_SCORE if is_ambiguous else best.score
                chosen[mention] = self._concepts(best.concepts, score)
        return document.with_entities(
            replace(entity, concepts=chosen[mention])
            if mention in chosen and not entity.concepts
            else entity
            for entity, mention in zip(document.entities, mentions, strict=True)
        )

    def _candidates_of_texts(self, texts: tuple[str, ...], label: str) -> Sequence[Candidate]:
        """Those of the first text, unless a later one is clearly nearer to a name."""
        best = self._whole_or_in_parts(texts[0], label)
        for text in texts[1:]:
            needed = best[0].score + _LEAD_OF_LATER_TEXT if best else 0
            own = self._whole_or_in_parts(text, label) if needed < 1 else ()
            if own and own[0].score > needed:
                best = [each._replace(score=min(each.score, _DOUBTFUL_SCORE)) for each in own]
        return best

    def _whole_or_in_parts(self, text: str, label: str) -> Sequence[Candidate]:
        whole = self._search.candidates(text, label)
        if whole and whole[0].score == 1:
            return whole
        best = None
        for reading in coordinations(text):
            found = (self._search.candidates(part, label, is_part=True) for part in reading)
            parts = [own[0] for own in found if own]
            if len(parts) == len(reading) and all(part.rank >= LEAST_RANK for part in parts):
                score = fmean(part.score for part in parts)
                # Of equally good readings, the later shares more words.
                if best is None or score >= best.score:
                    concepts = dict.fromkeys(each for part in parts for each in part.concepts)
                    best = Candidate(score + _BONUS_COORDINATION, score, tuple(concepts))
        return best_first([best, *whole]) if best else whole

    def _concepts_of(self, concepts: tuple[int | str, ...], score: float) -> tuple[Concept, ...]:
        ids, names, score = self._vocabulary.ids, self._vocabulary.preferred_names, round(score, 3)
        return tuple(
            Concept(each, "", score)
            if isinstance(each, str)
            else Concept(ids.at(each), names.at(each), score)
            for each in concepts
        )


def _is_certain(candidates: Sequence[Candidate]) -> bool:
    """Whether the mention is exactly the name of one concept, and of no other."""
    return bool(candidates) and all(
        each.score == 1 if each.concepts == candidates[0].concepts else each.score < 1
        for each in candidates
    )
