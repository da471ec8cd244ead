"""A job is one training and the evaluations of its model. Its files are named by what they depend on."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel

from gazezoo.config.document import Document
from gazezoo.config.fingerprint import Fingerprint
from gazezoo.config.specs import ModelSpec, Part
from gazezoo.data.content import Selection
from gazezoo.errors import GazezooError
from gazezoo.evaluation.costs import Cost
from gazezoo.io.files import digest, read_json, sha256_of, slug
from gazezoo.training.spec import Training


class Evaluation(Document):
    """One way to score a job's model: one decoding, on one split, by one evaluator."""

    training_key: str
    #: The trained model, with any `eval.*` settings, and the one that the evaluator makes of it.
    model: ModelSpec
    scored_model: ModelSpec
    evaluator: Part
    #: The code of the evaluator, and of each part of the scored model.
    code: dict[str, Fingerprint]
    split: str
    #: The splits that the evaluator reads, their content, and the rows and names that the predictions cite.
    selection: Selection
    data_id: str
    image_names: str
    samples: int = 0
    #: What a format 1 folder calls it, if it has it.
    format1_name: str = ""

    @property
    def name(self) -> str:
        identity = self.model_dump(mode="json", exclude={"selection", "samples", "format1_name"})
        return slug(self.model.backbone.name, self.model.method, digest(identity))


class SavedFigure(NamedTuple):
    title: str
    caption: str
    #: Relative to the bench's folder.
    path: str


class EvaluationRecord(BaseModel):
    """What an evaluation leaves besides its predictions. It is written last, so its presence means "done"."""

    cost: Cost
    train_mean: list[float]
    #: Relative to the bench's folder.
    model: str
    predictions: str
    #: Of that file as it was written. Format 1 has none.
    predictions_sha256: str = ""
    runtime: dict[str, str | int]
    figures: list[SavedFigure] = []


class Job(Document):
    training: Training
    #: Its folder under `jobs/`. No method's name is in it, since several methods may share it.
    folder_name: str
    #: Views through the backbone, to estimate the time left.
    work: int
    evaluations: list[Evaluation]

    @property
    def title(self) -> str:
        training = self.training
        methods = " + ".join(dict.fromkeys(evaluation.model.method for evaluation in self.evaluations))
        fold = f", fold {training.fold}" if training.fold else ""
        return f"{training.model.backbone.name} {methods}, seed {training.seed}{fold}"

    def folder(self, out: Path) -> Path:
        return out / "jobs" / self.folder_name

    def record_path(self, name: str, out: Path) -> Path:
        return self.folder(out) / "cells" / f"{name}.json"

    def record(self, evaluation: Evaluation, out: Path) -> EvaluationRecord | None:
        """None until the evaluation is done, and again if its files are damaged or edited."""
        for name in filter(None, (evaluation.name, evaluation.format1_name)):
            if self.record_path(name, out).exists():
                try:
                    record = EvaluationRecord.model_validate(read_json(self.record_path(name, out)))
                    return record if _is_as_written(record, evaluation, out) else None
                except (GazezooError, OSError, ValueError, KeyError):
                    return None
        return None

    def done(self, out: Path) -> bool:
        return all(self.record(evaluation, out) for evaluation in self.evaluations)


def _is_as_written(record: EvaluationRecord, evaluation: Evaluation, out: Path) -> bool:
    path = out / record.predictions
    if record.predictions_sha256:
        return sha256_of(path) == record.predictions_sha256
    # All that can be told without a digest is whether each run still has every sample.
    predictions = read_predictions(path)
    return set(predictions["error_deg"].astype(float).groupby(predictions["repeat"]).count()) == {evaluation.samples}


def read_predictions(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"image": str, "subject": str, "fold": str}, keep_default_na=False)
