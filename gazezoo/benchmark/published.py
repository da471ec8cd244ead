"""Sets a paper's figures beside ours, where the two can be compared."""

from gazezoo.benchmark.grid import Grid
from gazezoo.benchmark.headings import Headings
from gazezoo.benchmark.suite import Suite
from gazezoo.config.parts import create
from gazezoo.config.specs import Part
from gazezoo.data.source import Source
from gazezoo.interfaces.dataset import Dataset
from gazezoo.reports.inspection import count_split
from gazezoo.reports.results import Row


def add_published(rows: list[Row], grid: Grid) -> list[str]:
    """Fill in published figures under the same protocol, and differences under the same recipe. Returns notes."""
    suite = grid.suite
    if suite.published is None or suite.dataset is None:
        return []
    cited = suite.published.source
    if not _is_all_of(suite.dataset, grid):
        return [
            f"The figures of {cited} are not shown: they are for all of {suite.dataset.name}, as the paper uses it."
        ]

    cells = {cell.headings: cell for cell in grid.cells}
    official = _has_official_counts(grid.source)
    other_recipe = False
    for row in rows:
        figure = _figure(suite, row)
        cell = cells.get(Headings(row.backbone, row.method, row.variant))
        # A constant predictor has no cell of its own.
        same_protocol = cell.same_protocol if cell else all(one.same_protocol for one in grid.cells)
        if figure is None or not same_protocol:
            continue
        row.published_deg, row.published_std_deg = figure
        if cell and not cell.as_published:
            other_recipe = True
        elif official and row.error_deg is not None:
            row.difference_deg = round(row.error_deg - row.published_deg, 4)

    notes = [f"Published figures are from {cited}. They were not measured here."]
    if other_recipe:
        notes.append("No difference is shown where the recipe, input size or starting weights are not the paper's.")
    if not official:
        notes.append(
            "No difference is shown, since the data's counts are not the official ones: see gazezoo data check."
        )
    return notes


def _is_all_of(dataset: Part, grid: Grid) -> bool:
    """Whether the grid has the suite's own dataset and settings, with every fold and every image."""
    source = grid.source
    if dataset.name != source.name or source.skipped or set(grid.folds) != set(source.folds):
        return False
    _, written_out = create(Dataset, dataset, data=source.spec.path, trust=source.spec.trust)
    return written_out == source.spec.dataset


def _has_official_counts(source: Source) -> bool:
    samples = source.fold(source.folds[0])
    official = source.info.official
    return all(counts.items() <= count_split(samples, split, {}).subsets.items() for split, counts in official.items())


def _figure(suite: Suite, row: Row) -> tuple[float, float | None] | None:
    """A row's published error and deviation. A suite with variants has figures for one subset only."""
    assert suite.published is not None
    if row.variant and row.subset != suite.subset:
        return None
    of_method = suite.published.figures.get(row.backbone, {}).get(row.method, {})
    figure = of_method.get(row.variant or row.subset)
    return (figure, None) if isinstance(figure, int | float) else figure
