"""The commands that train many models: tune, compare and analyze."""

import re

import pytest
from compatibility.stored_files import ARCHIVES
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner.architectures.presets import resolve
from nestner.config.keys import as_settings
from nestner.experiments.space import PAPER_SPACE, Range
from nestner.experiments.workspace import Workspace
from nestner.storage.folder import read_spec
from nestner.training import run
from nestner.training.step import Learner

QUICK = [TRAIN, "--dev", DEV, "--threads=1", *assignments(TINY | {"training.epochs": 3})]
PNG = b"\x89PNG"


def dev_f1(folder):
    return nestner.evaluate(
        nestner.read(DEV), nestner.load(folder).pipe(nestner.read(DEV))
    ).overall.f1


@pytest.fixture
def space(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text(
        "[training]\ntable_learning_rate = { low = 1e-4, high = 0.1, log = true }\n"
        "batch_sentences = [4, 8]\n"
    )
    return path


def test_an_interrupted_search_ends_like_an_unbroken_one(tmp_path, cli, space, monkeypatch):
    def tune(name):
        return cli("tune", *QUICK, "--space", space, "--trials=3", "-o", tmp_path / name)

    unbroken, real, finished = tune("unbroken"), run.finish_run, []

    def interrupt_second(*given):
        if finished:
            raise KeyboardInterrupt
        finished.append(real(*given))
        return finished[0]

    with monkeypatch.context() as patch:
        patch.setattr(run, "finish_run", interrupt_second)
        assert tune("resumed").code == 130
    # What a kill would leave of Optuna's own lock, and of ours.
    (tmp_path / "resumed" / "optuna.journal.lock").symlink_to("optuna.journal")
    (tmp_path / "resumed" / "optuna.lock").touch()
    resumed = tune("resumed")
    assert resumed.out == unbroken.out
    assert "trial-1." not in resumed.err.partition("The best model")[0]
    rows = re.findall(r"^(trial-\d) +([\d.]+) +(\S+)", resumed.out, re.MULTILINE)
    assert len({rate for _, _, rate in rows}) == 3
    best = max(rows, key=lambda row: float(row[1]))
    assert [path.name for path in (tmp_path / "resumed").iterdir() if path.is_dir()] == [best[0]]
    assert f"{100 * dev_f1(tmp_path / 'resumed' / best[0]):.1f}" == best[1]
    rate = resolve(file=tmp_path / "resumed" / "best.toml").training.table_learning_rate
    assert f"{rate:.3g}" == best[2]
    space.write_text("encoder.dropout = [0.1]")
    assert "another search space" in tune("resumed").err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "names no setting"),
        ("encoder.layer = [1]", "Did you mean 'encoder.layers'"),
        ("encoder.dropout = { low = 0.1, high = 2.0 }", "cannot be 2.0"),
        ("encoder.dropout = { low = 0.5, high = 0.1 }", "low <= high"),
        ("encoder.dropout = 0.5", "a list of choices, or a range"),
    ],
)
def test_a_bad_space_is_refused_before_any_trial(tmp_path, cli, space, content, message):
    space.write_text(content)
    assert message in cli("tune", *QUICK, "--space", space, "-o", tmp_path / "search").err
    assert not (tmp_path / "search").exists()


def test_the_papers_space_holds_only_valid_settings():
    for key, values in PAPER_SPACE.items():
        ends = (values.low, values.high) if isinstance(values, Range) else values
        configs = {repr(resolve("mlc", settings={key: value})) for value in ends}
        assert len(configs) == len(ends)


def test_a_comparison_survives_a_failed_run_and_resumes(tmp_path, cli, monkeypatch):
    command = ["compare", *QUICK, "--test", DEV, "-o", tmp_path, "--presets=bbc,fast", "--seeds=2"]
    real = Learner.step

    def step(self, *given):
        return (
            float("nan") if self._spec.settings.head.architecture == "boxes" else real(self, *given)
        )

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", step)
        failed = cli(*command)
    assert failed.code == 1
    assert "bbc-1: training diverged" in failed.err
    one, two = (100 * dev_f1(tmp_path / f"fast-{seed}") for seed in (0, 1))
    assert f"{(one + two) / 2:.1f} ± {abs(one - two) / 2**0.5:.1f}" in failed.out

    resumed = cli(*command)
    assert (resumed.code, re.findall(r"Run (\S+)\.", resumed.err)) == (0, ["bbc-0", "bbc-1"])
    kept = nestner.evaluate(nestner.read(DEV), nestner.read(tmp_path / "fast-0.jsonl"))
    assert 100 * kept.overall.f1 == one
    assert (tmp_path / "results.md").read_text().count("| bbc ") == 3
    assert {(tmp_path / name).read_bytes()[:4] for name in ("speed.png", "training-time.png")} == {
        PNG
    }
    assert "other settings" in cli(*command, "--epochs=2").err
    assert "other data" in cli(command[0], DEV, *command[2:]).err
    assert "holds something else" in cli("compare", *QUICK, "-o", tmp_path / "fast-0").err


def test_the_gamma_and_lambda_analyses(tmp_path, cli):
    figure, work = tmp_path / "figure.png", tmp_path / "work"
    gammas = cli("analyze", "gamma", *QUICK, "--values=0.5,1", "--work", work, "-o", figure).out
    assert re.search(rf"^1\.0 .* {100 * dev_f1(work / 'gamma-1.0'):.1f}$", gammas, re.MULTILINE)
    assert figure.read_bytes()[:4] == PNG
    figure.unlink()
    model = work / "gamma-0.5"
    lambdas = cli("analyze", "nms", DEV, "-m", model, "--values=0,0.6,1", "-o", figure).out
    rows = {row[0]: row[1:] for row in map(str.split, lambdas.splitlines()[3:6])}
    assert rows["0.6"][2] == f"{100 * dev_f1(model):.1f}"
    assert float(rows["0.0"][1]) < float(rows["1.0"][1])
    assert figure.read_bytes()[:4] == PNG
    figure.unlink()
    assert (
        "needs a model of the preset br" in cli("analyze", "nms", DEV, "-mgenia", "-o", figure).err
    )
    assert (
        "cannot be 2.0" in cli("analyze", "nms", DEV, "-m", model, "--values=2", "-o", figure).err
    )


def test_the_box_figure_has_a_panel_per_epoch_and_keeps_text_as_text(tmp_path, cli):
    figure = tmp_path / "boxes.svg"
    command = ["analyze", "boxes", *QUICK, "--text", r"Chest pain $\x$", "--at=0,2", "-o"]
    assert cli(*command, figure).code == 0
    assert re.findall(r"Epoch \d", figure.read_text()) == ["Epoch 0", "Epoch 2"]
    assert "ends in .png" in cli(*command, tmp_path / "boxes.txt").err


@pytest.mark.parametrize("preset", ["fast", "accurate", "br"])
def test_a_series_that_an_earlier_release_began_goes_on_in_its_ways(tmp_path, preset):
    workspace = Workspace(tmp_path, "compare", nestner.read(TRAIN), nestner.read(DEV), 1)
    today = resolve(preset)
    workspace.write("run-0.toml", (ARCHIVES / "experiment" / f"{preset}-0.toml").read_text())
    former = {"head.judge": False, "training.list_rate": 0.0, "encoder.text_rules": 1}
    for name in ("run-0", "run-1", "run-1"):
        going_on = as_settings(workspace.pin_settings(name, today))
        assert going_on.items() >= former.items()
        assert going_on["training.tune_whole"] == today.training.tune_whole
    assert workspace.pin_settings("run-other-0", today) == today
    with pytest.raises(nestner.NestnerError, match="other settings"):
        workspace.pin_settings("run-0", resolve(preset, settings={"training.epochs": 2}))


@pytest.mark.parametrize(
    ("searched", "flags", "expected"),
    [
        ("encoder.dropout = [0.2]", ["--epochs=1"], (True, 1)),
        ("encoder.layers = [1]", [], (False, 2)),
    ],
)
def test_a_trial_and_its_file_train_as_the_same_flags_would(
    tmp_path, cli, space, pretrained, searched, flags, expected
):
    space.write_text(searched)
    nestner.write(nestner.read(TRAIN)[:8], data := tmp_path / "data.jsonl")
    common = [data, "--dev", data, "--threads=1"]
    accurate = ["--preset=accurate", f"--set=encoder.name={pretrained['encoder.name']}", *flags]
    search, again = tmp_path / "search", tmp_path / "again"
    assert cli("tune", *common, *accurate, "--space", space, "--trials=1", "-o", search).code == 0
    assert cli("train", *common, "--config", search / "best.toml", "-o", again).code == 0
    trial = read_spec(search / "trial-1").settings
    assert (trial.training.tune_whole, trial.training.epochs) == expected
    assert read_spec(again).settings == trial
