"""Sets a paper's figures beside ours, where the two can be compared."""

from gazezoo.benchmark.grid import Grid, Place
from gazezoo.data.inspection import count_split
from gazezoo.interfaces.dataset import Dataset
from gazezoo.parts import create
from gazezoo.results import Row


def add_published(rows: list[Row], grid: Grid) -> list[str]:
    """Fill in published figures under the same protocol, and differences under the same recipe. Returns notes."""
    suite, source = grid.suite, grid.source
    if suite.published is None or suite.dataset is None:
        return []
    cited = suite.published.source
    same_protocol = (
        suite.dataset.name == source.name
        and create(Dataset, suite.dataset, data=source.spec.path)[1] == source.spec.dataset
        and not source.skipped
    )
    if not (same_protocol and grid.all_folds):
        return [
            f"The figures of {cited} are not shown: they are for all of {suite.dataset.name}, as the paper uses it."
        ]
    squares = {square.place: square for square in grid.squares}
    official = all(
        counts.items() <= count_split(source.fold(source.folds[0]), split, counts).subsets.items()
        for split, counts in source.info.official.items()
    )
    notes = [f"Published figures are from {cited}. They were not measured here."]
    for row in rows:
        figures = suite.published.figures.get(row.backbone, {}).get(row.method, {})
        figure = figures.get(row.variant or row.subset) if not row.variant or row.subset == suite.subset else None
        square = squares.get(Place(row.backbone, row.method, row.variant))
        if figure is None or not all(one.same_protocol for one in ([square] if square else grid.squares)):
            continue
        row.published_deg, row.published_std_deg = figure if isinstance(figure, tuple) else (figure, None)
        if square and not square.as_published:
            notes[1:] = ["No difference is shown where the recipe, input size or starting weights are not the paper's."]
        elif official and row.error_deg is not None:
            row.difference_deg = round(row.error_deg - row.published_deg, 4)
    if not official:
        notes.append(
            "No difference is shown, since the data's counts are not the official ones: see gazezoo data check."
        )
    return notes
