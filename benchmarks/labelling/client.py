"""A running `nestner label`, and a user who answers its page's routes with the gold."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import nestner
from benchmarks.harness import NESTNER


class User:
    def __init__(self, url, gold):
        self.url, self.gold = url, {each.id: each for each in gold}

    def ask(self, route, **request):
        with build_opener(ProxyHandler({})).open(
            self.url + route, json.dumps(request).encode()
        ) as r:
            return json.load(r)

    def marks_for(self, passage):
        name, _, span = passage["place"].partition(":")
        start = int(span.partition("-")[0] or 0)
        return [
            {"start": each.start - start, "end": each.end - start, "label": each.label}
            for each in self.gold[name].entities
            if start <= each.start and each.end <= start + len(passage["text"])
        ]

    def accept(self, passage):
        return self.ask("accept", key=passage["key"], marks=self.marks_for(passage))

    def wait_for_model(self):
        while self.ask("status")["status"]["is_busy"]:
            time.sleep(0.5)


def numbered(documents, labels):
    """With plain ids, and only the entities of these labels."""
    return [
        nestner.Document(each.text, [e for e in each.entities if e.label in labels], id=str(number))
        for number, each in enumerate(documents)
    ]


@contextmanager
def user_of(project, gold, *flags):
    texts = project.with_name(f"{project.name}-texts.jsonl")
    nestner.write((each.with_entities(()) for each in gold), texts)
    labels = ",".join(sorted({entity.label for each in gold for entity in each.entities}))
    command = ["label", texts, "--project", project, "--labels", labels, *flags]
    command = [*NESTNER, *map(str, command), "--port=0", "--no-browser", "--threads=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            yield User(url, gold)
        finally:
            server.terminate()
