"""Where onnxruntime keeps its exceptions."""

from twinfer import *  # noqa: F403
from twinfer.errors import *  # noqa: F403
