import pickle

from tiny import TINY

import nestner
from nestner import Concept, Document, Entity


def linked(**ids):
    return [
        Document(f"She has {word} now.", [Entity(8, 8 + len(word), "D", concepts=[Concept(id)])])
        for word, id in ids.items()
    ]


def test_a_model_keeps_the_ids_of_its_data_and_of_the_model_that_it_started_from(cli, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("term,label,id\nGout,D,V:1\nAsthma,D,V:2\n")

    def train(name, documents, **options):
        settings = TINY | {"training.epochs": 1}
        folder = tmp_path / name
        nestner.train(documents * 5, documents, output=folder, settings=settings, **options)
        return folder

    def ids(folder):
        tagger = pickle.loads(pickle.dumps(nestner.load(folder, link=names)))
        found = tagger.qualify(linked(podagra="?", wheeze="?", chiragra="?"))
        return [" ".join(concept.id for concept in each.entities[0].concepts) for each in found]

    first = train("first", linked(podagra="V:1", wheeze="V:1"))
    assert ids(first) == ["V:1", "V:1", ""]
    second = train("second", linked(wheeze="V:2", chiragra="V:1"), start_from=first)
    nestner.write(linked(wheeze="V:2"), tmp_path / "dev.jsonl")
    int8 = "--int8", "--dev", tmp_path / "dev.jsonl"
    assert cli("export", second, "-o", tmp_path / "copy", *int8).code == 0
    assert ids(second) == ids(tmp_path / "copy") == ["V:1", "V:2", "V:1"]
