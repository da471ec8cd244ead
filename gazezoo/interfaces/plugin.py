"""What every interface has in common."""

from typing import ClassVar


class Plugin:
    #: As `gazezoo list` shows it.
    kind: ClassVar[str]
    #: Raise it when the part comes to give other answers, so that results and caches are not reused.
    #: A third party's edits to Python code are noticed without it.
    revision: ClassVar[int] = 1
