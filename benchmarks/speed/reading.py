"""Checks that reading takes time in proportion to the input, in every format.

    python -m benchmarks.speed.reading [--sentences N] [FORMAT...]

Each format is read at N sentences and at ten times as many, once as many short documents and once
as one long document. The exit status is 1 if ten times the input takes over twenty times as long.
"""

import argparse
import gc
import json
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import nestner
from nestner import Document, Entity
from nestner.formats.registry import WRITERS

WORDS = "The Bank of Tromsø opened a new branch in the north last week , it said .".split()  # noqa: SIM905
SENTENCE = " ".join(WORDS)
STRIDE = len(SENTENCE) + 1
SPANS = [(4, 18, "ORG"), (12, 18, "LOC")]
WORST_RATIO = 20


def spans(sentences: int) -> Iterator[tuple[int, int, str]]:
    for shift in range(0, sentences * STRIDE, STRIDE):
        yield from ((start + shift, end + shift, label) for start, end, label in SPANS)


def document(sentences: int, number: int = 0) -> Document:
    text = "\n".join([SENTENCE] * sentences)
    return Document(text, [Entity(*span) for span in spans(sentences)], id=str(number))


def rows(cells: dict[int, str], blank: str, row: Callable[[int, str, str], str]) -> str:
    return "".join(row(at, word, cells.get(at, blank)) + "\n" for at, word in enumerate(WORDS))


def conllu(count: int, sentences: int) -> str:
    brackets = {1: "Entity=(e1-ORG", 3: "Entity=(e2-LOC)e1)"}
    block = rows(brackets, "_", lambda at, word, x: f"{at + 1}\t{word}" + "\t_" * 7 + f"\t{x}")
    return ("# newdoc\n" + f"{block}\n" * sentences) * count


def ontonotes(count: int, sentences: int) -> str:
    block = rows({1: "(ORG*", 3: "(LOC))"}, "*", lambda at, w, x: f"@ 0 {at} {w} - - - - - - {x} -")
    names = (f"d{number}" for number in range(count))
    return "".join(
        f"#begin document ({x})\n" + f"{block}\n".replace("@", x) * sentences for x in names
    )


def webanno(count: int, sentences: int) -> str:
    blocks = ["#FORMAT=WebAnno TSV 3.3\n#T_SP=Span|label\n"]
    for number in range(count * sentences):
        outer, position = f"ORG[{number}]", number * STRIDE
        blocks.append(f"\n#Text={SENTENCE}\n")
        for at, word in enumerate(WORDS):
            cell = {1: outer, 2: outer, 3: f"{outer}|LOC"}.get(at, "_")
            blocks.append(f"{number}-{at}\t{position}-{position + len(word)}\t{word}\t{cell}\n")
            position += len(word) + 1
    return "".join(blocks)


def genia(count: int, sentences: int) -> str:
    marked = '<cons sem="ORG">Bank of <cons sem="LOC">Tromsø</cons></cons>'
    sentence = f"<sentence>{SENTENCE.replace('Bank of Tromsø', marked)}</sentence>\n"
    return "<set>" + f"<article>{sentence * sentences}</article>" * count + "</set>"


def bioc(count: int, sentences: int) -> str:
    text = document(sentences).text
    annotations = "".join(
        f'<annotation><infon key="type">{label}</infon><text>{text[start:end]}</text>'
        f'<location offset="{start}" length="{end - start}"/></annotation>\n'
        for start, end, label in spans(sentences)
    )
    passage = f"<passage><offset>0</offset><text>{text}</text>{annotations}</passage>"
    return "<collection>" + f"<document>{passage}</document>" * count + "</collection>"


def span_lines(count: int, sentences: int) -> str:
    shifts = range(0, sentences * len(WORDS), len(WORDS))
    line = "|".join(f"{at + 1},{at + 4} ORG|{at + 3},{at + 4} LOC" for at in shifts)
    return f"{SENTENCE}\n1,4 ORG\n\n" + f"{' '.join(WORDS * sentences)}\n{line}\n\n" * count


def hugging_face(count: int, sentences: int) -> str:
    tags = ["O", "B-ORG", "I-ORG", "I-ORG|B-LOC"] + ["O"] * (len(WORDS) - 4)
    return (json.dumps({"tokens": WORDS * sentences, "ner_tags": tags * sentences}) + "\n") * count


def converted_offsets(count: int, sentences: int) -> str:
    text = document(sentences).text
    entities = [
        {"start": start + 2, "end": end + 2, "label": label, "text": text[start:end]}
        for start, end, label in spans(sentences)
    ]
    return (json.dumps({"text": f"🚀{text}", "entities": entities}) + "\n") * count


MADE_HERE = {
    maker.__name__.replace("_", "-"): maker
    for maker in (
        bioc,
        conllu,
        converted_offsets,
        genia,
        hugging_face,
        ontonotes,
        span_lines,
        webanno,
    )
}
FORMATS = [*(name for name in WRITERS if name != "csv"), *MADE_HERE]


def seconds(name: str, count: int, sentences: int) -> float:
    """The least processor time of three reads."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        if name in MADE_HERE:
            path.write_text(MADE_HERE[name](count, sentences), encoding="utf-8")
        else:
            nestner.write((document(sentences, at) for at in range(count)), path, format=name)
        times = []
        for _ in range(3):
            gc.collect()
            started = time.process_time()
            entities = sum(len(each.entities) for each in nestner.read(path))
            times.append(time.process_time() - started)
    if entities < len(SPANS) * count * sentences:
        raise SystemExit(f"{name}: only {entities} entities were read")
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--sentences", type=int, default=500)
    options = parser.parse_args()
    logging.getLogger("nestner").setLevel(logging.ERROR)
    small, large, worst = options.sentences, 10 * options.sentences, 0.0
    print(
        "| Format | Sentences/s | 10 times the documents | 10 times the length |\n|---|--:|--:|--:|"
    )
    for name in options.formats or FORMATS:
        taken = seconds(name, large, 1)
        many = taken / seconds(name, small, 1)
        long = seconds(name, 1, large) / seconds(name, 1, small)
        worst = max(worst, many, long)
        print(f"| {name} | {round(large / taken, -2):,.0f} | {many:.1f} | {long:.1f} |", flush=True)
    return int(worst > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
