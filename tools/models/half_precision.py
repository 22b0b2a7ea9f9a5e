"""Models that onnxruntime's tool has converted to float16, with their float32 selves' outputs."""

from onnxruntime.transformers.float16 import convert_float_to_float16

import onnx
from model_folder import Onnxruntime, Sample, Tensors, TrainedModel


def converted(onnx_file: bytes, inputs: Tensors) -> TrainedModel:
    """The float16 form of a model with one output, whose inputs are integers."""
    half = convert_float_to_float16(onnx.load_from_string(onnx_file))
    (output,) = Onnxruntime(onnx_file).run(inputs).values()
    return TrainedModel(
        onnx_file=half.SerializeToString(),
        samples={"small": Sample(inputs)},
        job={"float32": output},
    )
