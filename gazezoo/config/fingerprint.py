"""Tells whether a part's code has changed. A built-in part has a revision number, and any other a digest."""

import inspect
import sys
from collections.abc import Iterable

from torch import nn

from gazezoo import registry
from gazezoo.config.code_walk import CodeWalk
from gazezoo.config.document import Document
from gazezoo.config.specs import Part
from gazezoo.io.files import digest


class Fingerprint(Document):
    """What a part's code was. A built-in part has only its `revision`."""

    revision: int = 1
    #: A digest of the names and shapes of its tensors.
    tensors: str = ""
    #: A digest of its bytecode, which can be compared only within one version of `python`.
    instructions: str = ""
    #: By name, a digest of each global or class-level value that it reads.
    constants: dict[str, str] = {}
    python: str = ""

    def differs_from(self, other: "Fingerprint") -> bool:
        """Whether the code is known to differ. Across Python versions, only revisions and tensors tell."""
        if self.python == other.python:
            return self != other
        return (self.revision, self.tensors) != (other.revision, other.tensors)


def fingerprint(made: object, part: Part, leaving_out: Iterable[object] = ()) -> Fingerprint:
    """Fingerprint the instance `made` of `part`, apart from the submodules in `leaving_out`."""
    if part.provider == registry.BUILT_IN:
        return Fingerprint(revision=getattr(type(made), "revision", 1))
    walk = CodeWalk(type(made))
    shapes = {}
    if isinstance(made, nn.Module):
        others = {module for module in leaving_out if isinstance(module, nn.Module)}
        modules = dict(made.named_modules(memo=others))
        for module in modules.values():
            # A layer or a function may have been chosen by a name that no code spells out.
            walk.code(type(module))
            for function in filter(inspect.isroutine, vars(module).values()):
                walk.code(function)
        own = {key: tensor for key, tensor in made.state_dict().items() if key.rpartition(".")[0] in modules}
        shapes = {key: list(tensor.shape) for key, tensor in own.items()}
    walk.finish()
    return Fingerprint(
        tensors=digest(shapes),
        instructions=digest(walk.instructions),
        constants={name: digest(text) for name, text in walk.constants.items()},
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
    )
