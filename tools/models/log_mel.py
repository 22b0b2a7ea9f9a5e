"""Whisper's input features as a model, so that both engines can start from the sound itself."""

import numpy as np
from numpy.typing import NDArray

import onnx
from onnx import numpy_helper

RATE = 16000
WINDOW = 400
HOP = 160
BANDS = 80
FRAMES = 3000

GRAPH = f"""
<ir_version: 9, opset_import: ["": 18]>
log_mel (float[1, samples] audio, float[1] sample_rate)
    => (float[1, {BANDS}, {FRAMES}] input_features)
<
    float rate = {{{RATE}}}, int64 hop = {{{HOP}}}, int64[1] length = {{{FRAMES * HOP}}},
    int64[1] zero = {{0}}, int64[1] last = {{-1}}, int64[3] as_signal = {{1, -1, 1}},
    int64[2] margins = {{{WINDOW // 2}, {WINDOW // 2 - HOP}}},
    float smallest = {{1e-10}}, float ln10 = {{{np.log(10)}}},
    float range = {{8}}, float four = {{4}}
>
{{
    scale = Div(rate, sample_rate)
    resampled = Resize<mode = "linear", antialias = 1, axes = [1]>(audio, "", scale)
    resampled_length = Shape<start = 1>(resampled)
    missing = Sub(length, resampled_length)
    silence = Concat<axis = 0>(zero, missing)
    whole = Pad(resampled, silence, "", last)
    centred = Pad<mode = "reflect">(whole, margins, "", last)
    signal = Reshape(centred, as_signal)
    spectrum = STFT(signal, hop, window)
    power = ReduceSumSquare<keepdims = 0>(spectrum, last)
    bands = MatMul(power, filters)
    audible = Max(bands, smallest)
    nepers = Log(audible)
    bels = Div(nepers, ln10)
    loudest = ReduceMax(bels)
    quietest = Sub(loudest, range)
    limited = Max(bels, quietest)
    raised = Add(limited, four)
    scaled = Div(raised, four)
    input_features = Transpose<perm = [0, 2, 1]>(scaled)
}}
"""


def _mel_filters() -> NDArray[np.float32]:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mels, or 1 kHz."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / growth, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * growth))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [
        np.interp(hertz, [low, middle, high], [0, 2 / (high - low), 0])
        for low, middle, high in np.lib.stride_tricks.sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32).T


def log_mel_model() -> bytes:
    model = onnx.parser.parse_model(GRAPH)
    window = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    for name, array in {"window": window, "filters": _mel_filters()}.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
