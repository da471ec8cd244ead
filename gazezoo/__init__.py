"""A plugin-based model zoo and benchmark runner for gaze estimation.

The public names are those in `__init__.pyi`. Each loads on first use, so importing gazezoo does not import torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
