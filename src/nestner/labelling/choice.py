"""Which passage of a project comes next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice

from nestner.document import Document
from nestner.inference.picking import varied, wording_key
from nestner.labelling.collection import Collection
from nestner.labelling.job import Seek
from nestner.labelling.project import Project
from nestner.labelling.seeking import telling_phrases

# One passage in so many is for the test, until it is full.
_TEST_EVERY, _MOST_TEST = 5, 400
# A model rates so many passages in a round, and so many more that resemble each label's.
_POOL, _ALIKE = 4_000, 200
_VARIED_POOL = 1_000
# With fewer entities of a label, a model cannot tell where to look for more.
_SCARCE = 10


class Choice:
    """The passages with the lowest keys are kept for the test, so that it is a random sample."""

    def __init__(
        self, project: Project, collection: Collection, labels: Sequence[str], drafts: Sequence[int]
    ) -> None:
        self._project, self._collection, self._labels = project, collection, labels
        kept = list(islice(collection.keys(), min(_MOST_TEST, collection.size // _TEST_EVERY)))
        self._for_test, self._last_for_test = kept, max(kept, default=-1)
        self._pool_start, self._drafts = self._last_for_test, dict.fromkeys(drafts)
        first = collection.passages(islice(self._free(self._others()), _VARIED_POOL))
        self._varied = [wording_key(each.text) for each in varied(first, words=0)]

    def __contains__(self, key: object) -> bool:
        """Whether a passage is out of the choice, as decided or kept for the test."""
        return isinstance(key, int) and (self.is_for_test(key) or key in self._project)

    def is_for_test(self, key: int) -> bool:
        project = self._project
        return key in project.test or (key <= self._last_for_test and key not in project.train)

    def next(self, by_model: Sequence[int]) -> int | None:
        project = self._project
        accepted = len(project.train.documents) + len(project.test.documents)
        last = next(reversed(project.progress.decided), None)
        is_test_due = len(project.test.documents) < (accepted + 1) // _TEST_EVERY
        is_test_due = is_test_due and (last is None or not self.is_for_test(last))
        test = filterfalse(project.__contains__, self._for_test)
        drafts = chain(filter(self._drafts.__contains__, by_model), self._drafts)
        chosen = self._free(chain(drafts, self._scarce(), by_model, self._varied, self._others()))
        return next(chain(test, chosen) if is_test_due else chain(chosen, test), None)

    def sought(self, seek: Seek) -> Iterator[int]:
        """A search sees no passage of the test, or the test would be random no more."""
        if not seek.label:
            return self._free(self._collection.search(seek.words))
        phrases = telling_phrases(self._project.train.documents, seek.label)
        return iter(self._collection.with_phrases(phrases, self, _ALIKE))

    def pool(self) -> Iterator[Document]:
        """The passages for a model to rate. In a large collection, each round gets others.

        They are chosen now and read later, so that the page does not wait for that.
        """
        around = chain(self._collection.keys(self._pool_start), self._others())
        sample = list(islice(self._free(around), _POOL))
        self._pool_start = sample[-1] if sample else self._last_for_test
        alike = (key for label in self._labels for key in self.sought(Seek(label=label)))
        drafts = islice(self._free(self._drafts), _POOL)
        return self._collection.passages(dict.fromkeys(chain(drafts, sample, alike)))

    def _scarce(self) -> Iterator[int]:
        """Every other passage resembles those of a label that has too few."""
        train = self._project.train.documents
        turn, is_skipped = divmod(len(self._project.progress.decided), 2)
        counts = Counter(entity.label for each in train for entity in each.entities)
        scarce = [label for label in self._labels if 0 < counts[label] < _SCARCE]
        if scarce and not is_skipped:
            yield from self.sought(Seek(label=scarce[turn % len(scarce)]))

    def _others(self) -> Iterator[int]:
        yield from self._collection.keys(self._last_for_test)

    def _free(self, keys: Iterable[int]) -> Iterator[int]:
        return filterfalse(self.__contains__, keys)
