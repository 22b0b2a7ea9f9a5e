"""Fourier transforms. NumPy gives the expected values, in float64."""

from collections.abc import Iterator

import numpy as np

from case import ROUNDING, Array, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Value


def _parts(spectrum: Array) -> Array:
    return np.stack([spectrum.real, spectrum.imag], axis=-1)


def _longhand_atan2(y: Value, x: Value) -> Value:
    """As PyTorch exports it."""
    angle = (y / x).op("Atan")
    turned = y.op("Greater", 0.0).op("Where", angle + np.pi, angle - np.pi)
    return x.op("Less", 0.0).op("Where", turned, angle)


def _phases() -> Iterator[Case]:
    # The first and last bins are real, and negative in about half of the frames. One is silent.
    graph = Graph("phase", opset=17)
    signal = graph.normal(2, 100)
    signal[:, 40:60] = 0
    spectrum = graph.input_of(signal[..., np.newaxis]).op("STFT", 5, None, 20)
    by_bin = spectrum.op("Transpose", perm=[0, 2, 1, 3])
    phase = _longhand_atan2(by_bin.op("Gather", 1, axis=3), by_bin.op("Gather", 0, axis=3))
    frames = np.lib.stride_tricks.sliding_window_view(signal.astype(float), 20, axis=1)[:, ::5]
    angles = np.angle(np.fft.rfft(frames) + 0j).transpose(0, 2, 1).astype(np.float32)
    yield graph.case_expecting({phase: angles}, ROUNDING)

    # Other numbers get what the file says.
    graph = Graph("longhand_atan2_of_inputs")
    y, x = (graph.input_of(np.array(each, np.float32)) for each in ([0, 0, 1, -1], [-1, 0, -1, 2]))
    yield graph.case(_longhand_atan2(y, x))


def cases() -> Iterator[Case]:
    yield from _phases()

    graph = Graph("dft_lengths")
    expected = {}
    # Powers of two, small factors, the largest prime radix, and lengths with larger factors.
    for length in (1, 2, 20, 97, 101, 400, 512, 2 * 1009):
        parts = graph.random.standard_normal((2, length, 2))
        x, signal = graph.input_of(parts), parts[..., 0] + 1j * parts[..., 1]
        expected[x.op("DFT")] = _parts(np.fft.fft(signal))
        expected[x.op("DFT", inverse=1)] = _parts(np.fft.ifft(signal))
    yield graph.case_expecting(expected, Tolerance(of_largest=1e-14))

    graph = Graph("dft_cut_and_padded")
    real, parts = graph.normal(3, 9, 2, 1), graph.normal(3, 9, 2, 2)
    x, spectrum = graph.input_of(real), graph.input_of(parts)
    expected = {}
    for length in (4, 7, 16, 23):
        forward = np.fft.rfft(real[..., 0], length, axis=1)
        back = np.fft.irfft(parts[..., 0] + 1j * parts[..., 1], length, axis=1)
        expected[x.op("DFT", length, -3, onesided=1)] = _parts(forward)
        expected[spectrum.op("DFT", length, 1, onesided=1, inverse=1)] = back[..., np.newaxis]
    yield graph.case_expecting(expected, ROUNDING)

    graph = Graph("stft", opset=17)
    x = graph.input(BATCH, Dynamic("samples", 90, 41), 1)
    yield graph.case(
        *(
            x.op("STFT", 5, graph.op(window, 20, periodic=periodic), 20)
            for window in ("HannWindow", "HammingWindow", "BlackmanWindow")
            for periodic in (0, 1)
        ),
        x.op("STFT", 40, None, 32, onesided=0),
        x.op("STFT", 7, graph.normal(15)),
    )

    graph = Graph("stft_complex", opset=17)
    parts = graph.normal(2, 20, 2)
    frames = np.lib.stride_tricks.sliding_window_view(parts[..., 0] + 1j * parts[..., 1], 6, axis=1)
    y = graph.input_of(parts).op("STFT", 4, None, 6, onesided=0)
    yield graph.case_expecting({y: _parts(np.fft.fft(frames[:, ::4]))}, ROUNDING)

    graph = Graph("mel", opset=17)
    mel = graph.op("MelWeightMatrix", 40, 400, 16000, 20.0, 7600.0)
    yield graph.case(graph.input(BATCH, 201) @ mel)
