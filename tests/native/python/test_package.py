"""The installed package, against onnxruntime, the CLI and arithmetic."""

import gc
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import twinfer
from twinfer import errors

from onnx import helper, parser

ROOT = Path(__file__).parents[3]
DIGITS = ROOT / "examples/digits/digits.onnx"
DIGIT = np.load(DIGITS.with_name("digit.npy"))


def model_of(graph, **properties):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : 20]> {graph}')
    helper.set_model_props(model, properties)
    return model.SerializeToString()


ADD = model_of(
    "sums (float[n,?] x, float[1] y) => (float[n,?] z, float[n,?] w) { z = Add(x, y)\n w = Neg(x) }"
)
COUNTER = model_of("""g (float[2] x, float[2] state) => (float[2] y, float[2] next) {
    next = Add(x, state)
    y = Neg(next) }""")
ENDLESS = model_of("""g (int64 turns, float[1] x) => (float[1] y) {
    y = Loop(turns, , x) <body = b (int64 i, bool go, float[1] a) => (bool more, float[1] c) {
        more = Identity(go)
        c = Neg(a) }> }""")


def test_agrees_with_onnxruntime_from_a_path_or_bytes():
    expected = onnxruntime.InferenceSession(DIGITS).run(None, {"image": DIGIT})
    for source in (DIGITS, str(DIGITS), DIGITS.read_bytes()):
        session = twinfer.InferenceSession(source, providers=["CUDAExecutionProvider"])
        np.testing.assert_allclose(session.run(None, {"image": DIGIT}), expected, atol=1e-6)
        assert session.get_providers() == ["CPUExecutionProvider"]


@pytest.mark.parametrize("reproducible", [False, True])
def test_has_the_bits_of_the_cli(reproducible):
    words = [
        ROOT / "build/native/twinfer",
        "run",
        DIGITS,
        "--json",
        "--input",
        f"image={DIGITS.with_name('digit.npy')}",
    ]
    report = json.loads(subprocess.check_output(words + ["--reproducible"] * reproducible))
    session = twinfer.InferenceSession(DIGITS, reproducible=reproducible)
    assert session.arithmetic == report["arithmetic"]
    [output] = session.run(None, {"image": DIGIT})
    assert twinfer.fingerprint(output) == report["outputs"][0]["fingerprint"]


def test_describes_a_model_as_onnxruntime_does():
    model = model_of(
        "named (float[n,?,3] x, int64 k) => (bool y) { y = Equal(k, k) }",
        character="a\nä",
        empty="",
    )

    def described(library):
        options = library.SessionOptions()
        options.add_free_dimension_override_by_name("n", 5)
        session = library.InferenceSession(model, options)
        values = [
            (each.name, each.type, each.shape)
            for each in session.get_inputs() + session.get_outputs()
        ]
        metadata = session.get_modelmeta()
        return values, metadata.custom_metadata_map, metadata.graph_name, metadata.producer_name

    assert described(twinfer) == described(onnxruntime)


@pytest.mark.parametrize(
    "x",
    [
        [[1, 2], [3, 4]],
        np.array([[1, 3], [2, 4]], np.float32).T,
        np.array([[1, 2], [3, 4]], ">f4"),
        np.frombuffer(
            b"." + np.arange(1, 5, dtype=np.float32).tobytes(), np.float32, offset=1
        ).reshape(2, 2),
    ],
    ids=["list", "strided", "big-endian", "unaligned and read-only"],
)
def test_takes_feeds_in_any_layout(x):
    w, z = twinfer.InferenceSession(ADD).run(["w", "z"], {"x": x, "y": [10]})
    assert (w.tolist(), z.tolist(), z.dtype) == ([[-1, -2], [-3, -4]], [[11, 12], [13, 14]], "f4")


@pytest.mark.parametrize("kind", ["bool", "uint8", "int16", "int64", "float16", "double"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 1)])
def test_passes_every_type_and_shape_through_in_memory_of_its_own(kind, shape):
    dims = str(list(shape)) if shape else ""
    session = twinfer.InferenceSession(
        model_of(f"g ({kind}{dims} x) => ({kind}{dims} y) {{ y = Identity(x) }}")
    )
    x = np.ones(shape, kind)
    [y] = session.run(None, {"x": x})
    del session
    gc.collect()
    np.testing.assert_array_equal(y, x, strict=True)
    assert y.flags.writeable and not np.shares_memory(x, y)


def test_bindings_read_an_array_in_place_and_feed_state_back():
    bindings = twinfer.InferenceSession(COUNTER).create_bindings()
    x, zeros = np.array([1, 2], np.float32), np.zeros(2, np.float32)
    bindings.feed_back("next", "state")
    assert [y.tolist() for y in bindings.run(None, {"x": x, "state": zeros})] == [[-1, -2]]
    x[0] = 10
    bindings.run(["next"])[0].fill(99)
    bindings.get("state").fill(99)
    assert bindings.run()[0].tolist() == [-21, -6]
    assert zeros.tolist() == [0, 0]


def test_a_seed_repeats_random_numbers():
    model = model_of("g () => (float[9] y) { y = RandomNormal<shape = [9]>() }")
    a, b, c = (
        twinfer.InferenceSession(model, seed=seed).run(None, {})[0].tolist() for seed in (1, 1, 2)
    )
    assert a == b != c


@pytest.mark.parametrize(
    ("outputs", "feeds", "kind", "words"),
    [
        (None, {"x": [[1]]}, ValueError, "'y'"),
        (None, {"x": np.ones((1, 1)), "y": [1]}, errors.InvalidArgument, '"x".*float64'),
        (None, {"x": [1], "y": [1]}, errors.InvalidArgument, '"x"'),
        (None, {"x": [[1], [1, 2]], "y": [1]}, errors.InvalidArgument, "'x'"),
        (None, {"x": np.array(["a"]), "y": [1]}, errors.InvalidArgument, "'x'"),
        (None, {"x": [[1]], "y": [1], "extra": [1]}, errors.InvalidArgument, "extra"),
        (None, {"x": [[1]], "y": [1], "z": [[1]]}, errors.InvalidArgument, "output"),
        (["absent"], {"x": [[1]], "y": [1]}, errors.InvalidArgument, "absent"),
    ],
)
def test_a_bad_run_names_its_cause_and_spoils_nothing(outputs, feeds, kind, words):
    session = twinfer.InferenceSession(ADD)
    with pytest.raises(kind, match=words):
        session.run(outputs, feeds)
    assert session.run(["z"], {"x": [[1]], "y": [1]})[0] == 2


@pytest.mark.parametrize(
    ("model", "options", "kind", "words"),
    [
        ("absent.onnx", {}, errors.NoSuchFile, "absent.onnx"),
        (f"{DIGITS}\0", {}, errors.InvalidArgument, "null"),
        (b"<html>", {}, errors.InvalidProtobuf, "HTML"),
        (b"", {}, errors.InvalidProtobuf, "empty"),
        (
            model_of("g (float x) => (float y) { y = Nonesuch(x) }"),
            {},
            errors.NotImplemented,
            "Nonesuch",
        ),
        (DIGITS, {"memory_limit": 100}, errors.Fail, "memory limit"),
        (DIGITS, {"seed": -1}, errors.InvalidArgument, "seed"),
        (7, {}, TypeError, "int"),
    ],
)
def test_a_bad_load_names_its_cause(model, options, kind, words):
    with pytest.raises(kind, match=words):
        twinfer.InferenceSession(model, twinfer.SessionOptions(**options))


def test_another_thread_runs_meanwhile_and_can_stop_a_run():
    session, options = twinfer.InferenceSession(ENDLESS), twinfer.RunOptions()
    threading.Timer(0.1, lambda: setattr(options, "terminate", True)).start()
    with pytest.raises(errors.Fail) as caught:
        session.run(None, {"turns": 2**62, "x": [1]}, options)
    assert caught.value.code == "cancelled"


def test_ctrl_c_stops_a_run():
    session = twinfer.InferenceSession(ENDLESS)
    # A shell starts a job in the background with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        session.run(None, {"turns": 2**62, "x": [1]})
    assert session.run(None, {"turns": 3, "x": [1]})[0] == -1


SHARED = twinfer.InferenceSession(DIGITS, twinfer.SessionOptions(intra_op_num_threads=2))


def read_batch(size):
    return twinfer.fingerprint(SHARED.run(None, {"image": DIGIT.repeat(size, 0)})[0])


def test_threads_and_forks_share_a_session_whose_pool_has_started():
    sizes = range(200, 216)
    expected = list(map(read_batch, sizes))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(read_batch, sizes)) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(read_batch, sizes).get(60) == expected


def test_quantizes_to_the_bytes_of_the_cli(tmp_path):
    images = DIGITS.with_name("calibration.npy")
    samples = [{"image": image[None]} for image in np.load(images)[:20]]
    (tmp_path / "profile.txt").write_text(profile := twinfer.calibrate(DIGITS, samples))
    words = ["quantize", DIGITS, "--profile", "profile.txt", "--output", "int8.onnx"]
    subprocess.run([ROOT / "build/native/twinfer", *words], cwd=tmp_path, check=True)
    assert twinfer.quantize(DIGITS, profile=profile).model == (tmp_path / "int8.onnx").read_bytes()

    result = twinfer.quantize(DIGITS, samples, mode="static_int8", float_operators=["Gemm"])
    assert {layer.op: layer.form for layer in result.layers} == {
        "Conv": "static int8",
        "Gemm": "float",
    }
    assert onnxruntime.InferenceSession(result.model).run(None, {"image": DIGIT})[0].argmax() == 2
    with pytest.raises(errors.InvalidArgument, match="mode must be one of"):
        twinfer.quantize(DIGITS, mode="int3")


def test_the_second_wheel_supplies_the_name_onnxruntime():
    program = """
import importlib.metadata, onnxruntime, twinfer
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
assert onnxruntime.InferenceSession is twinfer.InferenceSession
assert NoSuchFile is twinfer.errors.NoSuchFile
print(importlib.metadata.version("onnxruntime"), onnxruntime.__version__)"""
    path = os.pathsep.join(map(str, (ROOT / "build/installed_wheels").iterdir()))
    printed = subprocess.check_output([sys.executable, "-c", program], env={"PYTHONPATH": path})
    assert printed == b"1.32.0+twinfer 1.32.0\n"
