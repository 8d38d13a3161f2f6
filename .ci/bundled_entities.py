"""Prints the entities that each bundled model finds, for two environments to be compared."""

from pathlib import Path

import nestner

ROOT = Path(__file__).parent.parent
TEXTS = [
    (ROOT / "examples" / "abstract.txt").read_text(encoding="utf-8"),
    "Maria Berg joined the Bank of Oslo in May 2021, and her old mother took aspirin for gout.",
    "Angela Merkel besuchte die Universität Köln 🙂 und Nanjing (南京).",
]

# The names come from the checkout, so that a model which the wheel lacks is an error.
for config in sorted(ROOT.glob("src/nestner/bundled/*/config.json")):
    name = config.parent.name
    entities = [each for document in nestner.load(name).pipe(TEXTS) for each in document.entities]
    if not entities:
        raise SystemExit(f"{name} finds nothing.")
    for entity in entities:
        print(name, entity.start, entity.end, entity.label, entity.text)
