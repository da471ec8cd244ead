"""`gazezoo list` and `gazezoo info`, which import neither torch nor any plugin."""

import json
from typing import Annotated

from typer import Argument

from gazezoo.cli import options as o
from gazezoo.io.files import read_text
from gazezoo.io.messages import printable
from gazezoo.registry import find, kind_named, list_parts

_MODEL_FIELDS = ("source", "training_data", "crop", "licence")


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
            record |= {key: card.get(key) for key in _MODEL_FIELDS}
    if as_json:
        print(json.dumps(records, indent=2))
        return
    columns = list(dict.fromkeys(key for record in records for key, value in record.items() if value))
    lines = [[name.replace("_", " ") for name in columns]]
    lines += [[printable(str(record.get(name) or "")) for name in columns] for record in records]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def info(name: Annotated[str, Argument(metavar="MODEL", help="See `gazezoo list models`.")]) -> None:
    """Show a model's card: what it was trained on, its licence, and its measured errors."""
    entry = find("model", name)
    listed = entry.document()
    if listed.get("card"):
        lines = read_text(entry.file(listed["card"])).splitlines()
    else:
        lines = [f"{key.replace('_', ' ')}: {listed.get(key)}" for key in _MODEL_FIELDS]
    print("\n".join(map(printable, lines)))
