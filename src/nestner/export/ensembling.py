"""Joining finished models into one folder."""

from collections.abc import Sequence

from msgspec.structs import replace

from nestner.config.settings import CardConfig
from nestner.config.spec import ModelSpec
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.report import Report
from nestner.export.calibration import calibrate, judging_own_labels
from nestner.export.card import model_card
from nestner.inference.ensemble import ensemble_spec
from nestner.inference.model import exported_model
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.folder import read_model
from nestner.storage.locate import locate


def write_ensemble(
    models: Sequence[str], dev: Sequence[Document], destination: Destination, threads: int
) -> Report:
    """Dev chooses the ensemble's own calibration and threshold. Returns the report on it."""
    if len(models) < 2:
        raise NestnerError("an ensemble needs two models or more.")
    members = [read_model(locate(model)) for model in models]
    spec = ensemble_spec([member for member, _ in members])
    if any(each.settings.training.refit for each in spec.single_models()):
        log.warning(
            "A member is a refit. If it has learned this dev data, the scores are too high."
        )
    files = {
        part.prefix + name: content
        for part, (_, own) in zip(spec.member_parts(), members, strict=True)
        for name, content in own.items()
    }
    final = calibrate(judging_own_labels(dev, spec), exported_model(spec, files), threads)
    report = evaluate(dev, final.predicted)
    spec = replace(final.spec, settings=replace(spec.settings, card=_joint_card(spec.members)))
    origin = f"It is an ensemble: a span's score is the mean over these {len(models)} models."
    destination.save(spec, files, model_card(spec, report, origin))
    log.info("Saved the ensemble in %s, with threshold %.2f.", destination.folder, spec.threshold)
    return report


def _joint_card(members: Sequence[ModelSpec]) -> CardConfig:
    """Credit and notices must travel with the weights."""

    def joined(key: str, between: str) -> str:
        texts = (getattr(member.settings.card, key).strip() for member in members)
        return between.join(dict.fromkeys(filter(None, texts)))

    return CardConfig(
        credit=joined("credit", "\n\n"),
        license=joined("license", ", "),
        notice=joined("notice", "\n"),
    )
