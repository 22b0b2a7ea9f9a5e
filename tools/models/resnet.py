"""timm's ResNet-18 and ResNet-50, with photos from scikit-image.

The graph is written here around the published weights, which spares installing PyTorch. Its batch,
height and width are dynamic.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import skimage.data
from safetensors.numpy import load_file

import onnx
from downloads import Downloads, HubFile
from model_folder import Sample, Tensors, TrainedModel
from onnx import helper, numpy_helper
from pictures import fitted, imagenet_planes

RESNET18 = HubFile(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
RESNET50 = HubFile(
    "timm/resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    "model.safetensors",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
)
# timm's repository does not name ImageNet's classes; this one does.
CLASS_NAMES = HubFile(
    "microsoft/resnet-50",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    "config.json",
    "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
)


class ClassifierGraph:
    """Nodes from the input `image` to the output `logits`, around weights with timm's names."""

    def __init__(self, weights: Tensors) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def normalized_conv(self, x: str, conv: str, norm: str, stride: int, **options: Any) -> str:
        size = self.weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        x = self.add("Conv", conv, [x, f"{conv}.weight"], **window, **options)
        statistics = [
            f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")
        ]
        return self.add("BatchNormalization", norm, [x, *statistics])


class _ResNetGraph(ClassifierGraph):
    def block(self, x: str, name: str, stride: int) -> str:
        is_bottleneck = f"{name}.conv3.weight" in self.weights
        strides = [1, stride, 1] if is_bottleneck else [stride, 1]
        y = x
        for index, conv_stride in enumerate(strides, start=1):
            y = self.normalized_conv(y, f"{name}.conv{index}", f"{name}.bn{index}", conv_stride)
            if index < len(strides):
                y = self.add("Relu", f"{name}.act{index}", [y])
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.normalized_conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add(
            "Relu", f"{name}.act{len(strides)}", [self.add("Add", f"{name}.add", [y, x])]
        )


def _build_graph(weights: Tensors) -> ClassifierGraph:
    graph = _ResNetGraph(weights)
    x = graph.add("Relu", "act1", [graph.normalized_conv("image", "conv1", "bn1", 2)])
    x = graph.add("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, stride in enumerate([1, 2, 2, 2], start=1):
        blocks = {name.split(".")[1] for name in weights if name.startswith(f"layer{layer}.")}
        for block in range(len(blocks)):
            x = graph.block(x, f"layer{layer}.{block}", stride if block == 0 else 1)
    x = graph.add("Flatten", "flatten", [graph.add("GlobalAveragePool", "global_pool", [x])])
    graph.add("Gemm", "logits", [x, "fc.weight", "fc.bias"], transB=1)
    return graph


def _model_of(graph: ClassifierGraph) -> onnx.ModelProto:
    weights = graph.weights
    used = [name for node in graph.nodes for name in node.input if name in weights]
    float32 = onnx.TensorProto.FLOAT
    model = helper.make_model_gen_version(
        helper.make_graph(
            graph.nodes,
            "classifier",
            [helper.make_tensor_value_info("image", float32, ["batch", 3, "height", "width"])],
            [helper.make_tensor_value_info("logits", float32, ["batch", 1000])],
            [numpy_helper.from_array(weights[name], name) for name in used],
        ),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def prepare(weights: HubFile, downloads: Downloads) -> TrainedModel:
    return with_photos(_build_graph, weights, downloads)


def with_photos(
    build: Callable[[Tensors], ClassifierGraph], weights: HubFile, downloads: Downloads
) -> TrainedModel:
    # Model-labelled. A label lists the classes that are right: ImageNet has three striped cats.
    cat = "tabby|tiger cat|Egyptian cat"
    coffee = "espresso"
    motorcycle = "moped|motor scooter"
    photos = {
        cat: skimage.data.chelsea(),
        coffee: skimage.data.coffee(),
        motorcycle: skimage.data.stereo_motorcycle()[0],
    }

    def sample(labels: list[str], height: int, width: int) -> Sample:
        crops = [imagenet_planes(fitted(photos[label], height, width)) for label in labels]
        return Sample({"image": np.stack(crops)}, labels)

    batch = sample([cat, coffee, motorcycle], 224, 224)
    names = json.loads(downloads.from_hub(CLASS_NAMES).read_text())["id2label"]
    return TrainedModel(
        onnx_file=_model_of(build(load_file(downloads.from_hub(weights)))).SerializeToString(),
        bench_inputs=batch.row(0).inputs,
        samples={"small": sample([cat], 131, 173), "batch": batch, "row": batch.row(1)},
        classes=[names[str(index)].split(",")[0] for index in range(len(names))],
    )
