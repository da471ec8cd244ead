"""`gazezoo list`, which imports neither torch nor any plugin."""

import json
from typing import Annotated

from typer import Argument

from gazezoo.cli import options as o
from gazezoo.io.messages import printable
from gazezoo.registry import kind_named, list_parts


def list_command(
    kind: Annotated[str | None, Argument(metavar="[KIND]", help="backbones, methods, datasets, models, ...")] = None,
    as_json: o.Json = False,
) -> None:
    """List the registered parts, their providers, and any extra that they lack."""
    entries = list_parts(kind)
    records = [
        {"kind": e.kind, "name": e.name, "provider": e.provider, "missing_extra": e.missing_extra} for e in entries
    ]
    if kind and kind_named(kind) == "model":
        for record, entry in zip(records, entries, strict=True):
            card = entry.document()
            record |= {key: card.get(key) for key in ("source", "training_data", "crop", "licence")}
    if as_json:
        print(json.dumps(records, indent=2))
        return
    columns = list(dict.fromkeys(key for record in records for key, value in record.items() if value))
    lines = [[name.replace("_", " ") for name in columns]]
    lines += [[printable(str(record.get(name) or "")) for name in columns] for record in records]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
