"""What run_under_qemu.sh asks of the aarch64 wheel: the bits of this machine's CLI."""

import json
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
import twinfer
from twinfer import errors

ROOT = Path(__file__).parents[3]
CLI = ROOT / "build/native/twinfer"
DIGITS = ROOT / "examples/digits/digits.onnx"
IMAGE = DIGITS.with_name("digit.npy")


def test_is_on_arm():
    assert platform.machine() == "aarch64"


@pytest.mark.parametrize("reproducible", [False, True])
def test_has_the_bits_of_the_cli(reproducible):
    words = [CLI, "run", DIGITS, "--json", "--input", IMAGE] + ["--reproducible"] * reproducible
    [expected] = json.loads(subprocess.check_output(words))["outputs"]
    session = twinfer.InferenceSession(DIGITS, reproducible=reproducible)
    [output] = session.run(None, {"image": np.load(IMAGE)})
    assert twinfer.fingerprint(output) == expected["fingerprint"]


def test_quantizes_to_the_bytes_of_the_cli(tmp_path):
    words = [CLI, "quantize", DIGITS, "--mode", "dynamic_int8", "--output", tmp_path / "int8.onnx"]
    subprocess.run(words, check=True)
    model = twinfer.quantize(DIGITS, mode="dynamic_int8").model
    assert model == (tmp_path / "int8.onnx").read_bytes()


def test_raises_its_own_errors():
    with pytest.raises(errors.InvalidArgument, match="image"):
        twinfer.InferenceSession(DIGITS).run(None, {"image": np.zeros(3, np.float32)})
