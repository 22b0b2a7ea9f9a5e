"""Libraries that were written for onnxruntime give the same results on twinfer."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

INSTALLED = Path(__file__).parents[3] / "build/installed_wheels"


@pytest.mark.skipif(os.environ.get("TWINFER_FULL") != "1", reason="it is for test:full")
@pytest.mark.parametrize("library", ["rapidocr", "piper", "fastembed", "magika", "silero_vad"])
def test_a_library_runs_unmodified(library):
    python = os.environ[f"TWINFER_{'TORCH' if library == 'silero_vad' else 'LIBRARIES'}_PYTHON"]
    models = Path(os.environ["TWINFER_CACHE"]) / "models"

    def result(*path):
        words = [python, "-B", Path(__file__).with_name("library_jobs.py"), library, models]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
        return json.loads(subprocess.check_output(words, env=environment).splitlines()[-1])

    theirs, ours = result(), result(*INSTALLED.iterdir())
    assert (theirs["engine"], ours["engine"]) == ("onnxruntime", "twinfer")
    assert ours["answers"] == theirs["answers"] != []
    np.testing.assert_allclose(ours["numbers"], theirs["numbers"], rtol=0, atol=1e-3)
