"""timm's MobileNetV3-Large. Its graph is written here around the published weights."""

from downloads import Downloads, HubFile
from model_folder import Tensors, TrainedModel
from resnet import ClassifierGraph, with_photos

WEIGHTS = HubFile(
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "model.safetensors",
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
)
# The first block's stride, and the activation.
STAGES = [
    (1, "Relu"),
    (2, "Relu"),
    (2, "Relu"),
    (2, "HardSwish"),
    (1, "HardSwish"),
    (2, "HardSwish"),
]


class _MobileNetGraph(ClassifierGraph):
    def activated(self, op: str, x: str) -> str:
        return self.add(op, f"{x}.act", [x])

    def biased_conv(self, x: str, name: str) -> str:
        return self.add("Conv", name, [x, f"{name}.weight", f"{name}.bias"])

    def squeeze_and_excite(self, x: str, name: str) -> str:
        y = self.biased_conv(self.add("GlobalAveragePool", name, [x]), f"{name}.conv_reduce")
        y = self.biased_conv(self.activated("Relu", y), f"{name}.conv_expand")
        gate = self.add("HardSigmoid", f"{name}.gate", [y], alpha=1 / 6)
        return self.add("Mul", f"{name}.gated", [x, gate])

    def inverted_residual(self, x: str, name: str, stride: int, activation: str) -> str:
        expands = f"{name}.conv_pwl.weight" in self.weights
        norms = (f"{name}.bn{index}" for index in (1, 2, 3))
        y = x
        if expands:
            y = self.normalized_conv(y, f"{name}.conv_pw", next(norms), 1)
            y = self.activated(activation, y)
        channels = len(self.weights[f"{name}.conv_dw.weight"])
        y = self.normalized_conv(y, f"{name}.conv_dw", next(norms), stride, group=channels)
        y = self.activated(activation, y)
        if f"{name}.se.conv_reduce.weight" in self.weights:
            y = self.squeeze_and_excite(y, f"{name}.se")
        projection = f"{name}.conv_pwl" if expands else f"{name}.conv_pw"
        y = self.normalized_conv(y, projection, next(norms), 1)
        inputs = self.weights[f"{name}.conv_pw.weight"].shape[1]
        keeps_shape = stride == 1 and len(self.weights[f"{projection}.weight"]) == inputs
        return self.add("Add", f"{name}.add", [y, x]) if keeps_shape else y


def _build_graph(weights: Tensors) -> ClassifierGraph:
    graph = _MobileNetGraph(weights)
    x = graph.activated("HardSwish", graph.normalized_conv("image", "conv_stem", "bn1", 2))
    for stage, (stride, activation) in enumerate(STAGES):
        blocks = {name.split(".")[2] for name in weights if name.startswith(f"blocks.{stage}.")}
        for block in range(len(blocks)):
            name = f"blocks.{stage}.{block}"
            x = graph.inverted_residual(x, name, stride if block == 0 else 1, activation)
    x = graph.normalized_conv(x, "blocks.6.0.conv", "blocks.6.0.bn1", 1)
    x = graph.add("GlobalAveragePool", "global_pool", [graph.activated("HardSwish", x)])
    x = graph.activated("HardSwish", graph.biased_conv(x, "conv_head"))
    x = graph.add("Flatten", "flatten", [x])
    graph.add("Gemm", "logits", [x, "classifier.weight", "classifier.bias"], transB=1)
    return graph


def prepare(downloads: Downloads) -> TrainedModel:
    return with_photos(_build_graph, WEIGHTS, downloads)
