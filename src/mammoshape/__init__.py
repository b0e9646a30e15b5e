"""Outline, measure and classify breast masses on mammograms. For research only."""

import os
from typing import TYPE_CHECKING

import lazy_loader

# ONNX Runtime's wheels report usage to their maker unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# The public names are listed in __init__.pyi and imported on first use.
if not TYPE_CHECKING:
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
