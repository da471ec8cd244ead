"""`predict` on a table of crops, which can give a model any view or column that it was trained with."""

from collections.abc import Callable, Iterator

from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.errors import GazezooError
from gazezoo.geometry import unit
from gazezoo.inference.engine import Engine
from gazezoo.inference.prediction import Prediction
from gazezoo.io.files import StrPath

#: The dataset that reads users' own tables.
_FORMAT = Part(name="table")


def table_predictions(
    engine: Engine, path: StrPath, label_frame: str | None, report: Callable[[GazezooError], None] | None
) -> Iterator[Prediction]:
    """One for each example, in the table's order. An image that cannot be read goes to `report`, or is an error."""
    # Its labels and its split play no part here.
    fields = {"dataset": _FORMAT, "path": path, "skip_unreadable": bool(report), "trust": ["labels", "columns"]}
    source = Source(DataSpec.parse(fields, "The table"))
    # Each image is needed about once, so a cache would only fill the disk.
    runtime = engine.runtime.but(spec=engine.runtime.spec.replace(cache=False))
    feed = SplitFeed(source, engine.model.task, "all", runtime, labelled=False)
    if report:
        for reason in source.skipped.values():
            report(GazezooError(reason))
    for rows in feed.chunks():
        directions, uncertainties = engine.run_batch(feed.batch(rows))
        for index, (row, size) in enumerate(zip(rows, feed.pixels.sizes(rows).tolist(), strict=True)):
            yield Prediction.along(
                unit(directions[index]),
                source=source.dataset.file(feed.samples.images[row]),
                frame=max(0, int(feed.samples.rows.at[row, "frame"])),
                time_s=None,
                track=0,
                box=(0, 0, *size),
                uncertainty_deg=None if uncertainties is None else float(uncertainties[index]),
                label_frame=label_frame,
            )
