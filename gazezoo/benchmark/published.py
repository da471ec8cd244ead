"""Sets a paper's figures beside ours, where the two can be compared."""

from gazezoo.benchmark.grid import Grid, Place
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
    if not same_protocol:
        return [f"The figures of {cited} are not shown: they are for {suite.dataset.name} under the paper's protocol."]
    squares = {square.place: square for square in grid.squares}
    notes = [f"Published figures are from {cited}. They were not measured here."]
    for row in rows:
        figures = suite.published.figures.get(row.backbone, {}).get(row.method, {})
        figure = figures.get(row.variant or row.subset) if not row.variant or row.subset == suite.subset else None
        square = squares.get(Place(row.backbone, row.method, row.variant))
        if figure is None or (square and not square.same_protocol) or not grid.all_folds:
            continue
        row.published_deg, row.published_std_deg = figure if isinstance(figure, tuple) else (figure, None)
        if square and not square.as_published:
            notes[1:] = ["No difference is shown where the recipe, input size or starting weights are not the paper's."]
        elif row.error_deg is not None:
            row.difference_deg = round(row.error_deg - row.published_deg, 4)
    if not grid.all_folds:
        return [f"The figures of {cited} are not shown: they are over all folds."]
    return notes
