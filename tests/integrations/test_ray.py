"""One real local Ray serves the whole module."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys

import pytest

import nestner
from nestner import Document, NestnerError
from nestner.integrations.ray_data import predict_files

ray = pytest.importorskip("ray")
parquet = pytest.importorskip("pyarrow.parquet")
psutil = pytest.importorskip("psutil")

from nestner.integrations import ray_tagging  # noqa: E402


@pytest.fixture
def notes(tmp_path, texts, monkeypatch):
    monkeypatch.setattr(ray_tagging, "_SHARD_CHARACTERS", 2_000)
    documents = [
        Document(f"{texts[number % 4]} ({number})", id=f"n{number}", meta={"ward": number % 7})
        for number in range(200)
    ]
    nestner.write(documents, tmp_path / "notes.jsonl")
    return tmp_path / "notes.jsonl"


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=600)


def test_a_killed_worker_loses_and_repeats_nothing(
    cluster, notes, tmp_path, tagger, assert_same, monkeypatch
):
    events = tmp_path / "events"

    def record(event):
        with events.open("a") as log:
            log.write(f"{event}\n")

    class Mortal(ray_tagging.TaggingWorker):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            record("loaded")

        def __call__(self, block):
            tagged = super().__call__(block)
            if block["number"][0].as_py() == 4 and "killed" not in events.read_text():
                record("killed")
                os.kill(os.getpid(), signal.SIGKILL)
            return tagged

    monkeypatch.setattr(ray_tagging, "TaggingWorker", Mortal)
    # A pool that may shrink can retire an idle worker and load another.
    start = ray.data.ActorPoolStrategy.__init__
    monkeypatch.setattr(ray.data.ActorPoolStrategy, "__init__", lambda it, **_: start(it, size=2))
    given = nestner.read(notes)
    nestner.write(given, table := tmp_path / "notes.parquet")
    predict_files([notes, table], tmp_path / "out.parquet", threshold=0.1, workers=2)
    assert_same(nestner.read(tmp_path / "out.parquet"), tagger.pipe(given * 2, threshold=0.1))
    assert parquet.read_table(tmp_path / "out.parquet")["ward"].to_pylist()[:3] == [0, 1, 2]
    assert events.read_text().count("killed") == 1
    assert events.read_text().count("loaded") <= 3


def test_another_process_joins_by_address_and_prints_only_results(
    cluster, notes, tmp_path, tagger, assert_same
):
    code = (
        "import sys; from nestner.integrations.ray_data import predict_files; "
        "predict_files(sys.argv[1], '-', address=sys.argv[2])"
    )
    done = run_python(code, notes, cluster)
    assert done.returncode == 0, done.stderr
    (tmp_path / "out.jsonl").write_text(done.stdout, encoding="utf-8")
    assert_same(nestner.read(tmp_path / "out.jsonl"), tagger.pipe(nestner.read(notes)))


def test_a_failing_worker_gives_a_short_error_and_no_output(cluster, notes, tmp_path, monkeypatch):
    class Failing(ray_tagging.TaggingWorker):
        def __call__(self, block):
            if block["number"][0].as_py() == 3:
                raise MemoryError("no room")
            return super().__call__(block)

    monkeypatch.setattr(ray_tagging, "TaggingWorker", Failing)
    with pytest.raises(NestnerError, match=r"^tagging on Ray failed \(MemoryError: no room\)"):
        predict_files(notes, tmp_path / "out.jsonl", workers=1)
    assert list(tmp_path.iterdir()) == [notes]


def test_a_bad_line_is_named_and_leaves_no_output(cluster, notes, tmp_path):
    with notes.open("a") as stream:
        stream.write("{broken\n")
    with pytest.raises(NestnerError, match=r"notes\.jsonl, line 201"):
        predict_files(notes, tmp_path / "out.parquet")
    assert list(tmp_path.iterdir()) == [notes]


def test_a_local_ray_stays_on_loopback_without_the_process_that_probes_clouds(cluster):
    commands, addresses = [], []
    for process in psutil.Process().children(recursive=True):
        try:
            commands += process.cmdline()
            for connection in process.net_connections():
                addresses += [end.ip for end in (connection.laddr, connection.raddr) if end]
        except psutil.NoSuchProcess:
            continue
    assert any(part.endswith("raylet") for part in commands)
    assert not any(part.endswith("dashboard.py") or "ray-dashboard" in part for part in commands)
    assert addresses
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in addresses)


@pytest.mark.parametrize("numbers", [[0, 1], [0, 1, 1, 2], [0, 2, 1], [0, 1, 2, 2]])
def test_a_lost_repeated_or_moved_shard_is_an_error(numbers):
    blocks = [ray_tagging._block(number, []) for number in numbers]
    with pytest.raises(NestnerError, match="lost, repeated or reordered"):
        list(ray_tagging._checked(blocks, 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workers": 0}, "1 or more"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"model": "absent"}, "no such model"),
        ({"format": "jsonll"}, "Did you mean 'jsonl'"),
    ],
)
def test_bad_settings_fail_before_ray_starts(notes, tmp_path, monkeypatch, settings, message):
    monkeypatch.delattr(ray_tagging, "connected")
    with pytest.raises(NestnerError, match=message):
        predict_files(notes, tmp_path / "out.jsonl", **settings)


def test_a_wrong_address_is_refused_at_once(notes, tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.delattr(ray, "init")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "notes.jsonl", "ray://head:1"):
            with pytest.raises(NestnerError, match="'auto'"):
                predict_files(notes, tmp_path / "out.jsonl", address=address)
