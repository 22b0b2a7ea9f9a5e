"""Trains a small convolutional network on the UCI digits, and writes it with some inputs."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnxruntime
import optax
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import onnx

Weights = dict[str, Any]

SEED = 0
HELD_OUT = 360
CALIBRATION_DIGITS = 100
EPOCHS = 40
BATCH_SIZE = 32

WEIGHT_SHAPES = {"conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "dense": (10, 128)}

# The network of `logits_of`, with a softmax at the end.
GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
digits (float[batch, 1, 8, 8] image) => (float[batch, 10] probabilities) {
    convolved1 = Conv <pads = [1, 1, 1, 1]> (image, conv1, conv1_bias)
    rectified1 = Relu (convolved1)
    pooled1 = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (rectified1)
    convolved2 = Conv <pads = [1, 1, 1, 1]> (pooled1, conv2, conv2_bias)
    rectified2 = Relu (convolved2)
    pooled2 = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (rectified2)
    features = Flatten (pooled2)
    logits = Gemm <transB = 1> (features, dense, dense_bias)
    probabilities = Softmax (logits)
}
"""


def logits_of(weights: Weights, images: Any) -> Any:
    x = images
    for layer in ("conv1", "conv2"):
        x = (
            jax.lax.conv(x, weights[layer], (1, 1), "SAME")
            + weights[f"{layer}_bias"][:, None, None]
        )
        batch, channels, height, width = x.shape
        x = jax.nn.relu(x).reshape(batch, channels, height // 2, 2, width // 2, 2).max(axis=(3, 5))
    return x.reshape(len(x), -1) @ weights["dense"].T + weights["dense_bias"]


def loss_of(weights: Weights, images: Any, labels: Any) -> Any:
    logits = logits_of(weights, images)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def train(images: NDArray[np.float32], labels: NDArray[np.int64]) -> Weights:
    random = np.random.default_rng(SEED)
    weights: Weights = {}
    for name, shape in WEIGHT_SHAPES.items():
        he_deviation = np.sqrt(2 / np.prod(shape[1:]))
        weights[name] = random.normal(0, he_deviation, shape).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(shape[0], np.float32)

    batches = len(images) // BATCH_SIZE
    optimizer = optax.adamw(optax.cosine_decay_schedule(0.01, EPOCHS * batches))
    state = optimizer.init(weights)

    def step(weights: Weights, state: Any, images: Any, labels: Any) -> tuple[Weights, Any]:
        updates, state = optimizer.update(
            jax.grad(loss_of)(weights, images, labels), state, weights
        )
        return optax.apply_updates(weights, updates), state

    compiled_step = jax.jit(step)
    for _ in range(EPOCHS):
        for rows in random.choice(len(images), (batches, BATCH_SIZE), replace=False):
            weights, state = compiled_step(weights, state, images[rows], labels[rows])
    return weights


def export(weights: Weights) -> bytes:
    model = onnx.parser.parse_model(GRAPH)
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def main() -> None:
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    model = export(train(images[:-HELD_OUT], digits.target[:-HELD_OUT]))

    held_out_images, held_out_labels = images[-HELD_OUT:], digits.target[-HELD_OUT:]
    (probabilities,) = onnxruntime.InferenceSession(model).run(None, {"image": held_out_images})
    right = np.sum(probabilities.argmax(axis=1) == held_out_labels)
    print(f"{right} of {HELD_OUT} held-out digits are read rightly ({right / HELD_OUT:.1%})")

    folder = Path(__file__).parent
    (folder / "digits.onnx").write_bytes(model)
    np.save(folder / "digit.npy", held_out_images[:1])
    np.save(folder / "calibration.npy", images[:CALIBRATION_DIGITS])
    print(f"digit.npy is a {held_out_labels[0]}")


if __name__ == "__main__":
    main()
