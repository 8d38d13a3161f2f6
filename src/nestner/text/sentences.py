"""Where sentences start, for showing and counting entities. Tagging never depends on it."""

import re

from nestner.document import Document
from nestner.text.lines import deliberate_breaks, paragraphs

# A full stop after a short capitalised word, as in "Dr." or "E.", is taken for an abbreviation's.
_SENTENCE_END = re.compile(
    r"(?:(?:\.(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b(?:Mrs|Rev|Col|Gen|Mme|Sra|Dra)\.)"
    r"""(?<!\b(?:Prof|Capt|Mlle)\.)|[!?؟।])["'”’)]*+\s++|[。！？][”」]*+)(?=(.))"""
)


def sentence_cuts(document: Document) -> list[int]:
    """Where each sentence starts, and the text ends: the file's own sentences, or else a guess."""
    text = document.text
    cuts = [start for start, _ in document.sentences or ()]
    if not cuts:
        cuts = [end.end() for end in _SENTENCE_END.finditer(text) if not end[1].islower()]
        for start, end in paragraphs(text):
            cuts += [start, *deliberate_breaks(text, start, end)]
    return sorted({0, *cuts, len(text)})
