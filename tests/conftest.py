import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import nestner
from nestner.cli.main import main

ROOT = Path(__file__).parent.parent
# PyTorch's idle threads would spin, which on a busy machine multiplies a run's CPU time.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# A shell's background job ignores Ctrl-C, so the tests that send one would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test writes to the user's cache."""
    os.environ["NESTNER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora. Its siblings `samples` and `metrics` hold other real files."""
    folder = Path(os.environ.get("NESTNER_CORPORA", ROOT.parent / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("the real corpora are absent: set NESTNER_CORPORA (see docs/corpora.md)")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `nestner ARGUMENTS...` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """Settings that name a tiny transformer, word vectors and language model."""
    from tiny import DEV, TRAIN, write_transformer

    folder = tmp_path_factory.mktemp("pretrained")
    write_transformer(folder / "bert")
    sizes = ["--units=16", "--dimensions=8", "--epochs=2", "--threads=1"]
    with pytest.raises(SystemExit, match="0"):
        main(["pretrain", str(TRAIN), str(DEV), "-o", str(folder / "own"), *sizes])
    return {
        "encoder.name": str(folder / "bert"),
        "embeddings.vectors": str(folder / "own" / "vectors.vec"),
        "embeddings.language_model": str(folder / "own"),
    }


@pytest.fixture(scope="session")
def tagger():
    return nestner.load("genia", threads=1)


@pytest.fixture(scope="session")
def texts():
    return [
        "Binding of NF-kappa B to the human IL-2 receptor promoter rises in activated T cells.",
        "",
        "🚀 Die <b>IL-4</b> mRNA\r\nfell in\tJurkat cells, 他在南京 \x00.",
        "The anti-CD4 antibody blocked the c-fos gene in monocytes.",
    ]


@pytest.fixture(scope="session")
def assert_same():
    """Compares documents, with the scores that their own equality leaves out."""

    def scores(documents):
        return [entity.score for document in documents for entity in document.entities]

    def check(found, expected):
        found, expected = list(found), list(expected)
        assert found == expected
        assert scores(expected), "a comparison without entities would prove little"
        assert scores(found) == pytest.approx(scores(expected), abs=1e-4)

    return check
