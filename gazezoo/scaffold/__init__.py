"""Writes a new plugin package from the templates beside this file."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gazezoo import registry
from gazezoo.errors import GazezooError
from gazezoo.io.files import StrPath, atomic, refuse_existing, write_text

_DOCUMENTS = ("method", "recipe", "suite", "model")


def new_plugin(name: str, kind: str = "backbone", out: StrPath | None = None) -> Path:
    """Write an installable distribution, `gazezoo-<name>`, with one working part and a test.

    Args:
        name: The part's name, such as `my-net`.
        kind: Any kind that `gazezoo list` shows.
        out: The folder to make. By default, `name`.

    Returns:
        That folder.

    Example:
        >>> gazezoo.new_plugin("my-net", "backbone").name
        'my-net'
    """
    kind = registry.kind_named(kind)
    folder = Path(name if out is None else out)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise GazezooError(f"{name!r} cannot name a plugin. Use letters and digits, joined by - or _, such as my-net.")
    words = re.split(r"[-_]", re.sub(r"^gazezoo[-_]", "", name.lower()))
    if words == ["plugins"] or any(entry.name == name for entry in registry.list_parts(kind)):
        raise GazezooError(f"The name {name!r} is taken. Choose another.")
    refuse_existing(folder)
    package = "_".join(["gazezoo", *words])
    document = kind in _DOCUMENTS
    cls = "".join(word.capitalize() for word in [*words, kind])
    if cls[0].isdigit():
        cls = f"My{cls}"
    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"tests/test_{package}.py": "test.py",
        f"{package}/__init__.py": "package.py" if document else f"{kind}.py",
    }
    if document or kind == "task":
        files[f"{package}/{name}.yaml"] = f"{kind if document else 'method'}.yaml"
    templates = Environment(
        loader=PackageLoader("gazezoo.scaffold"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    values = {
        "name": name,
        "kind": kind,
        "group": registry.KINDS[kind],
        "package": package,
        "cls": cls,
        "document": document,
    }
    with atomic(folder.resolve()) as scratch:
        for path, template in files.items():
            write_text(scratch / path, templates.get_template(f"{template}.jinja").render(values))
    return folder
