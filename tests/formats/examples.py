"""The same two sentences in every text format. The first file of each is the one to read."""

import json

ENTITIES = [("Bank of Tromsø", "ORG"), ("Tromsø", "LOC"), ("Zoë", "PER")]

_TEXTS = ["Bank of Tromsø won", "Zoë left"]
_WORDS = [text.split() for text in _TEXTS]
_SPANS = [[(0, 14, "ORG"), (8, 14, "LOC")], [(0, 3, "PER")]]
_RANGES = [[(0, 3, "ORG"), (2, 3, "LOC")], [(0, 1, "PER")]]
_BY_CHARACTER = list(zip(_TEXTS, _SPANS, strict=True))
_BY_TOKEN = list(zip(_WORDS, _RANGES, strict=True))


def found(documents):
    return [(entity.text, entity.label) for document in documents for entity in document.entities]


def spans(document):
    return [(entity.start, entity.end, entity.label) for entity in document.entities]


def region(start, end, label, text=None, **result):
    value = {"start": start, "end": end, "labels": [label], **({"text": text} if text else {})}
    return {"from_name": "label", "to_name": "text", "type": "labels", "value": value, **result}


def _lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _array(records):
    return json.dumps(list(records), ensure_ascii=False, indent=1) + "\n"


def _objects(triples, key="label"):
    return [{"start": start, "end": end, key: label} for start, end, label in triples]


def _conllu(*rows):
    return "".join(
        f"{at}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{misc}\n" for at, (word, misc) in enumerate(rows, 1)
    )


def _ontonotes(*rows):
    return "".join(
        f"nw/a 0 {at} {word} NN * - - - - {name} -\n" for at, (word, name) in enumerate(rows)
    )


def _ace_entity(label, start, last, text):
    charseq = f'<charseq START="{start}" END="{last}">{text}</charseq>'
    return (
        f'<entity ID="e{start}" TYPE="{label}"><entity_mention ID="m" TYPE="NAM">\n'
        f"<extent>{charseq}</extent><head>{charseq}</head></entity_mention></entity>\n"
    )


def _bioc_annotation(label, start, text):
    return (
        f'<annotation id="1"><infon key="type">{label}</infon>'
        f'<location offset="{start}" length="{len(text)}"/><text>{text}</text></annotation>\n'
    )


EXAMPLES = {
    "jsonl": {"a": _lines({"text": t, "entities": _objects(s)} for t, s in _BY_CHARACTER)},
    "json": {"a": _array({"text": t, "entities": _objects(s)} for t, s in _BY_CHARACTER)},
    "columns": {
        "a": "Bank\tB-ORG\tO\nof\tI-ORG\tO\nTromsø\tI-ORG\tB-LOC\nwon\tO\tO\n\n"
        "Zoë\tB-PER\tO\nleft\tO\tO\n"
    },
    "brat": {
        "a.ann": "T1\tORG 0 14\tBank of Tromsø\nT2\tLOC 8 14\tTromsø\nT3\tPER 19 22\tZoë\n",
        "a.txt": "Bank of Tromsø won\nZoë left\n",
    },
    "label-studio": {
        "a": _array(
            {
                "id": at,
                "data": {"text": t},
                "annotations": [
                    {"completed_by": 1, "result": [region(*x, t[x[0] : x[1]]) for x in s]}
                ],
            }
            for at, (t, s) in enumerate(_BY_CHARACTER)
        )
    },
    "label-studio-min": {
        "a": _array(
            {
                "id": at,
                "text": t,
                "ner": [region(*x, t[x[0] : x[1]])["value"] for x in s],
                "annotator": 1,
                "annotation_id": at,
            }
            for at, (t, s) in enumerate(_BY_CHARACTER)
        )
    },
    "doccano": {"a": _lines({"id": len(t), "text": t, "label": s} for t, s in _BY_CHARACTER)},
    "prodigy": {
        "a": _lines(
            {"text": t, "_input_hash": len(t), "spans": _objects(s), "answer": "accept"}
            for t, s in _BY_CHARACTER
        )
    },
    "spans": {
        "a": _lines(
            {"content": t, "mentions": [{"begin": a, "end": b, "tag": x} for a, b, x in s]}
            for t, s in _BY_CHARACTER
        )
    },
    "gliner": {
        "a": _array(
            {"tokenized_text": w, "ner": [[a, b - 1, x] for a, b, x in r]} for w, r in _BY_TOKEN
        )
    },
    "spert": {"a": _array({"tokens": w, "entities": _objects(r, "type")} for w, r in _BY_TOKEN)},
    "w2ner": {
        "a": _array(
            {"sentence": w, "ner": [{"index": list(range(a, b)), "type": x} for a, b, x in r]}
            for w, r in _BY_TOKEN
        )
    },
    "biaffine": {
        "a": _lines(
            [{"sentences": _WORDS, "ners": [[[a, b - 1, x] for a, b, x in r] for r in _RANGES]}]
        )
    },
    "dygie": {
        "a": _lines(
            [{"sentences": _WORDS, "ner": [[[0, 2, "ORG"], [2, 2, "LOC"]], [[4, 4, "PER"]]]}]
        )
    },
    "xml": {
        "a": '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>\n<p><rs type="ORG">Bank\n of '
        '<name type="LOC">Tromsø</name></rs> won</p>\n<p><name type="PER">Zoë</name> left</p>\n'
        "</text></TEI>\n"
    },
    "hugging-face": {
        "a": _lines(
            [
                {
                    "tokens": _WORDS[0],
                    "ner_tags": ["B-ORG", "I-ORG", "I-ORG", "O"],
                    "nested_ner_tags": ["O", "O", "B-LOC", "O"],
                },
                {"tokens": _WORDS[1], "ner_tags": ["B-PER", "O"], "nested_ner_tags": ["O", "O"]},
            ]
        )
    },
    "span-lines": {
        "a": "Bank of Tromsø won\nNN IN NN VB\n0,3 G#ORG|2,3 G#LOC\n\nZoë left\n0,1 PER\n\n"
    },
    "pubtator": {
        "a": "7|t|Bank of Tromsø won\n7|a|Zoë left\n7\t0\t14\tBank of Tromsø\tORG\tD1\n"
        "7\t8\t14\tTromsø\tLOC\tD2\n7\t19\t22\tZoë\tPER\tD3\n\n"
    },
    "bioc": {
        "a": '<?xml version="1.0"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n<collection>\n'
        "<document><id>7</id>\n<passage><offset>0</offset><text>Bank of Tromsø won</text>\n"
        + _bioc_annotation("ORG", 0, "Bank of Tromsø")
        + _bioc_annotation("LOC", 8, "Tromsø")
        + "</passage>\n<passage><offset>19</offset><text>Zoë left</text>\n"
        + _bioc_annotation("PER", 19, "Zoë")
        + "</passage></document></collection>\n"
    },
    "genia": {
        "a": '<set><article>\n<title><sentence><cons sem="G#ORG">Bank of <cons sem="G#LOC">Tromsø'
        '</cons></cons> won</sentence></title>\n<abstract><sentence><cons sem="G#PER">Zoë</cons>'
        " left</sentence></abstract>\n</article></set>\n"
    },
    "ace": {
        "a.apf.xml": '<source_file>\n<document DOCID="a">\n'
        + _ace_entity("ORG", 1, 14, "Bank of Tromsø")
        + _ace_entity("LOC", 9, 14, "Tromsø")
        + _ace_entity("PER", 20, 22, "Zoë")
        + "</document></source_file>\n",
        "a.sgm": "<DOC>\n<TEXT>Bank of Tromsø won\nZoë left</TEXT></DOC>\n",
    },
    "webanno": {
        "a": "#FORMAT=WebAnno TSV 3.3\n#T_SP=api.ner.type.NamedEntity|identifier|value\n\n\n"
        "#Text=Bank of Tromsø won\n1-1\t0-4\tBank\t*[1]\tORG[1]\n1-2\t5-7\tof\t*[1]\tORG[1]\n"
        "1-3\t8-14\tTromsø\t*[1]|*[2]\tORG[1]|LOC[2]\n1-4\t15-18\twon\t_\t_\n\n"
        "#Text=Zoë left\n2-1\t19-22\tZoë\t*\tPER\n2-2\t23-27\tleft\t_\t_\n"
    },
    "conllu": {
        "a": "# newdoc id = a\n# global.Entity = eid-etype\n"
        + _conllu(
            ("Bank", "Entity=(e1-ORG"), ("of", "_"), ("Tromsø", "Entity=(e2-LOC)e1)"), ("won", "_")
        )
        + "\n"
        + _conllu(("Zoë", "Entity=(e3-PER)|SpaceAfter=No"), ("left", "_"))
    },
    "ontonotes": {
        "a": "#begin document (nw/a); part 000\n"
        + _ontonotes(("Bank", "(ORG*"), ("of", "*"), ("Tromsø", "(LOC))"), ("won", "*"))
        + "\n"
        + _ontonotes(("Zoë", "(PER)"), ("left", "*"))
        + "\n#end document\n"
    },
}
