"""Writes public architectures with seeded weights, and int8 forms of models, for the benchmarks.

Speed and memory do not depend on the weights. Each folder gets model.onnx and bench/INPUT.npy.
"""

import argparse
import logging
import shutil
from pathlib import Path

import numpy as np
from onnxruntime import quantization

from case import Case, Tensors
from graph_builder import Graph, Value

# For each stage: the expansion, kernel, output channels, blocks and first stride.
MOBILENET_V2 = [
    *((1, 3, 16, 1, 1), (6, 3, 24, 2, 2), (6, 3, 32, 3, 2), (6, 3, 64, 4, 2)),
    *((6, 3, 96, 3, 1), (6, 3, 160, 3, 2), (6, 3, 320, 1, 1)),
]
EFFICIENTNET_B0 = [
    *((1, 3, 16, 1, 1), (6, 3, 24, 2, 2), (6, 5, 40, 2, 2), (6, 3, 80, 3, 2)),
    *((6, 5, 112, 3, 1), (6, 5, 192, 4, 2), (6, 3, 320, 1, 1)),
]


def _conv(
    x: Value, channels: int, filters: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> Value:
    shape = (filters, channels // groups, kernel, kernel)
    weights = x.graph.normal(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))
    pads = [kernel // 2 if stride < kernel else 0] * 4
    return x.op(
        "Conv", weights, x.graph.normal(filters), strides=[stride] * 2, pads=pads, group=groups
    )


def _inverted_residuals(
    name: str, stages: list[tuple[int, int, int, int, int]], *, excites: bool
) -> Case:
    def activate(x: Value) -> Value:
        return x * x.op("Sigmoid") if excites else x.op("Clip", 0.0, 6.0)

    graph = Graph(name, 17)
    channels = 32
    x = activate(_conv(graph.input(1, 3, 224, 224), 3, channels, 3, 2))
    for expansion, kernel, filters, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = channels * expansion
            y = activate(_conv(x, channels, wide)) if expansion > 1 else x
            y = activate(_conv(y, wide, wide, kernel, stride, wide))
            if excites:
                squeezed = activate(_conv(y.op("GlobalAveragePool"), wide, channels // 4))
                y = y * _conv(squeezed, channels // 4, wide).op("Sigmoid")
            y = _conv(y, wide, filters)
            x = x + y if stride == 1 and channels == filters else y
            channels = filters
    features = activate(_conv(x, channels, 1280)).op("GlobalAveragePool").op("Flatten")
    return graph.case(features.op("Gemm", graph.weights(1280, 1000), graph.normal(1000)))


def _vit_tiny() -> Case:
    graph = Graph("vit-tiny", 17)
    width, heads, tokens = 192, 3, 197

    def dense(x: Value, depth: int, columns: int) -> Value:
        return x @ graph.weights(depth, columns) + graph.normal(columns)

    def norm(x: Value) -> Value:
        return x.op("LayerNormalization", graph.positive(width), graph.normal(width))

    def split_heads(x: Value, order: list[int]) -> Value:
        return (
            dense(x, width, width).op("Reshape", [1, tokens, heads, -1]).op("Transpose", perm=order)
        )

    patches = _conv(graph.input(1, 3, 224, 224), 3, width, 16, 16).op("Reshape", [1, width, -1])
    x = graph.op(
        "Concat", graph.normal(1, 1, width), patches.op("Transpose", perm=[0, 2, 1]), axis=1
    )
    x = x + graph.normal(1, tokens, width)
    for _ in range(12):
        y = norm(x)
        scores = split_heads(y, [0, 2, 1, 3]) @ split_heads(y, [0, 2, 3, 1]) / 8.0
        mixed = (scores.op("Softmax") @ split_heads(y, [0, 2, 1, 3])).op(
            "Transpose", perm=[0, 2, 1, 3]
        )
        x = x + dense(mixed.op("Reshape", [1, tokens, width]), width, width)
        y = dense(norm(x), width, 4 * width)
        x = x + dense(y * ((y / 1.41421356).op("Erf") + 1.0) * 0.5, 4 * width, width)
    return graph.case(dense(norm(x).op("Gather", np.array(0, np.int64), axis=1), width, 1000))


class _OneSample:
    def __init__(self, folder: Path) -> None:
        self._samples = iter([{file.stem: np.load(file) for file in (folder / "bench").iterdir()}])

    def get_next(self) -> Tensors | None:
        return next(self._samples, None)


def _quantize(source: Path, target: Path) -> None:
    shutil.copytree(source / "bench", target / "bench", dirs_exist_ok=True)
    files = (source / "model.onnx", target / "model.onnx")
    # As onnxruntime advises, which folds batch normalization into the weights.
    quantization.quant_pre_process(*files, skip_symbolic_shape=True)
    quantization.quantize_static(files[1], files[1], _OneSample(source), per_channel=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trained", type=Path, help="the folder of the trained models")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    trained: Path = arguments.trained
    folder: Path = arguments.folder
    logging.disable(logging.WARNING)

    for case in (
        _inverted_residuals("mobilenet-v2", MOBILENET_V2, excites=False),
        _inverted_residuals("efficientnet-b0", EFFICIENTNET_B0, excites=True),
        _vit_tiny(),
    ):
        (folder / case.name / "bench").mkdir(parents=True, exist_ok=True)
        (folder / case.name / "model.onnx").write_bytes(case.model.SerializeToString())
        for name, array in case.samples["only"].inputs.items():
            np.save(folder / case.name / "bench" / f"{name}.npy", array)
    _quantize(folder / "mobilenet-v2", folder / "mobilenet-v2-int8")
    _quantize(trained / "resnet50", folder / "resnet50-int8")


if __name__ == "__main__":
    main()
