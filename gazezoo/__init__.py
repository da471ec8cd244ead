"""A plugin-based model zoo and benchmark runner for gaze estimation.

The public names are those in `__init__.pyi`. Each loads on first use, so importing gazezoo does not import torch.
"""

import os

import lazy_loader

# These libraries would otherwise report on their use. They read the switches as they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
