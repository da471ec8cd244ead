"""Prints pip constraints that hold each requirement at the oldest release that pyproject.toml allows."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path(sys.argv[1]).read_text())["project"]
extras = {name: listed for name, listed in project["optional-dependencies"].items() if name != "dev"}
for requirement in sorted({*project["dependencies"], *(one for listed in extras.values() for one in listed)}):
    name, _, oldest = requirement.partition(">=")
    if oldest:
        print(f"{name}=={oldest}.*" if "." in oldest else f"{name}=={oldest}.0.*")
