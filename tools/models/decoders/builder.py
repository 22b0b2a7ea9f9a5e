"""Usage: builder.py CHECKPOINT FILE

Runs onnxruntime's builder of decoders, as `-p int4 -e cpu`, and writes its model as one file.
"""

import contextlib
import logging
import runpy
import sys
import tempfile
from pathlib import Path

import torch  # noqa: F401  # It brings a newer C++ library than onnxruntime would load first.
from onnxruntime_genai import models

import onnx


def build(checkpoint: Path, file: Path, precision: str = "int4", provider: str = "cpu") -> None:
    """In this process, since importing the builder takes longer than building a small model."""
    script = Path(next(iter(models.__path__)), "builder.py")
    sys.path.insert(0, str(script.parent))
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as built, contextlib.redirect_stdout(None):
        sys.argv = [str(script), "-i", str(checkpoint), "-o", built, "-c", f"{built}/cache"]
        sys.argv += ["-p", precision, "-e", provider, "--extra_options", "exclude_embeds=false"]
        # onnxruntime's CPU kernel refuses the fused form, and so could not check it.
        sys.argv += ["fuse_qk_norm_gqa=false"]
        runpy.run_path(str(script), run_name="__main__")
        file.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(onnx.load(f"{built}/model.onnx"), file)


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
