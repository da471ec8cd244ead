"""The contract that parts keep. `gazezoo plugins check` runs it, and so can a plugin's own tests."""

from gazezoo.testing.contracts import check_part, parts_named
from gazezoo.testing.rules import ContractError

__all__ = ["ContractError", "check_part", "parts_named"]
