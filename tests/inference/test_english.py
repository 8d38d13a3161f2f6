"""The bundled `english`, on text as people paste it."""

import pytest

import nestner


@pytest.fixture(scope="module")
def english():
    return nestner.load("english", threads=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Nora Quist** joined **Siemens** in _Munich_.", "Nora Quist/PER Siemens/ORG Munich/LOC"),
        (
            "Name: Nora Quist\nEmployer: Siemens\nCity: Leeds",
            "Nora Quist/PER Siemens/ORG Leeds/LOC",
        ),
        ("Customers:\n1. Google\n2. Microsoft\n3. Siemens", "Google/ORG Microsoft/ORG Siemens/ORG"),
        ("Contact Anna Weiss anna.weiss@example.org", "Anna Weiss/PER"),
        ("She works at Macy's and eats at Wendy's.", "Macy's/ORG Wendy's/ORG"),
        ("Morgan Stanley advised. The Supplier shall deliver the Goods.", "Morgan Stanley/ORG"),
    ],
)
def test_it_finds_the_names_and_no_others(english, text, expected):
    assert " ".join(f"{e.text}/{e.label}" for e in english(text).entities) == expected
