"""YAML for methods, recipes and suites: plain data only, and nothing ambiguous."""

import re
from pathlib import Path
from typing import Any

import yaml

from gazezoo.errors import GazezooError
from gazezoo.io.files import read_text, reading

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000
#: Their values are words, even `1.10` and `on`.
_TEXT_KEYS = ("label", "title", "notes", "description")
_TEXT = "tag:yaml.org,2002:str"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.Node, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise yaml.MarkedYAMLError(problem="expected keys and values", problem_mark=node.start_mark)
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = f"{key.value!r} is given twice" if isinstance(key, yaml.ScalarNode) else "a key is one name"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
            _as_typed(key)
            if key.value in _TEXT_KEYS:
                for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    _as_typed(item)
        return super().construct_mapping(node, deep)


def _as_typed(node: yaml.Node) -> None:
    if isinstance(node, yaml.ScalarNode) and node.tag.endswith((":int", ":float", ":bool")):
        node.tag = _TEXT


# YAML 1.1 reads 1e-4 as text and 010 as eight. Nobody who types them means that.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]*\d\.?[eE][-+]?\d+$"), "-+.0123456789")
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: str(node.value))


def _size(node: yaml.Node, sizes: dict[int, int]) -> int:
    """Count values as if every alias were written out."""
    if id(node) not in sizes:
        children = []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 1 + sum(_size(child, sizes) for child in children)
    return sizes[id(node)]


def parse_yaml(text: str, source: str) -> Any:
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is not None and _size(node, {}) > MAX_VALUES:
            raise GazezooError(f"{source} expands to more than {MAX_VALUES:,} values, which is the limit.")
        return None if node is None else loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise GazezooError(f"{source}{line}: {error.problem}.") from error
    except RecursionError as error:
        raise GazezooError(f"{source} is nested too deeply.") from error
    except (yaml.YAMLError, ValueError, TypeError, KeyError) as error:
        raise GazezooError(f"{source} is not valid YAML: {error}") from error


def read_yaml(path: Path) -> Any:
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise GazezooError(f"{path} is larger than {MAX_BYTES // 1024} KiB, the limit for a YAML file.")
    return parse_yaml(read_text(path), str(path))
