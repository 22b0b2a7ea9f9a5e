"""twinfer, under the name onnxruntime."""

from importlib.metadata import version

from twinfer import *  # noqa: F403

from . import capi as capi

# Libraries compare it as numbers.
__version__ = version("onnxruntime").partition("+")[0]
