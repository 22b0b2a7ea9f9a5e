"""Writes a case as a few lines of Python.

graph = Graph("dense")
x = graph.input(BATCH, Dynamic("length", 7, 3), 5)
yield graph.case((x @ graph.weights(5, 9) + graph.normal(9)).op("Relu"))
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import DTypeLike

import onnx
from case import ROUNDING, Array, Case, Sample, Tensors, Tolerance
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Dynamic:
    """A dimension that the model leaves open, with its size in the usual and the resized sample."""

    name: str
    size: int
    resized: int


# A case that uses this must have it first in every input and output, and keep its rows apart.
BATCH = Dynamic("batch", 3, 2)
# The row of the sample "batch" that the sample "row" holds alone.
LONE_ROW = 1

Dimension = int | Dynamic


@dataclass(frozen=True)
class Value:
    graph: "Graph"
    name: str

    # Makes NumPy leave `array + value` to the methods below.
    __array_ufunc__ = None

    def op(self, op: str, *others: "Operand", **attributes: Any) -> "Value":
        return self.graph.op(op, self, *others, **attributes)

    def __add__(self, other: "Operand") -> "Value":
        return self.op("Add", other)

    def __radd__(self, other: "Operand") -> "Value":
        return self.graph.op("Add", other, self)

    def __sub__(self, other: "Operand") -> "Value":
        return self.op("Sub", other)

    def __rsub__(self, other: "Operand") -> "Value":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: "Operand") -> "Value":
        return self.op("Mul", other)

    def __rmul__(self, other: "Operand") -> "Value":
        return self.graph.op("Mul", other, self)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: "Operand") -> "Value":
        return self.op("MatMul", other)


# A float is a float32 constant, an int or a list an int64 one, and None an input left out.
Operand = Value | Array | float | list[int] | None


def _as_array(constant: Array | float | list[int]) -> Array:
    if isinstance(constant, np.ndarray):
        return constant
    return np.array(constant, np.float32 if isinstance(constant, float) else np.int64)


def run_onnxruntime(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    options = onnxruntime.SessionOptions()
    # Its own fusions must not decide what a graph means.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(names, inputs), strict=True))


def _without_unused(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    used = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            used.update(graph.node[index].input)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    return model


class Graph:
    def __init__(self, name: str, opset: int = 20, *, constant_nodes: bool = False) -> None:
        """With `constant_nodes`, constants are Constant nodes rather than initializers."""
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self._name = name
        self.opset = opset
        self._constant_nodes = constant_nodes
        self._proto = onnx.GraphProto(name=name)
        self._dynamic: set[Dynamic] = set()
        self._inputs: Tensors = {}
        self._resized_inputs: Tensors = {}

    def normal(self, *shape: int) -> Array:
        return np.asarray(self.random.standard_normal(shape), np.float32)

    def positive(self, *shape: int) -> Array:
        return np.asarray(self.random.uniform(0.5, 2, shape), np.float32)

    def integers(self, dtype: DTypeLike, *shape: int) -> Array:
        """From all that the type can hold."""
        limits = np.iinfo(np.dtype(dtype))
        return np.asarray(self.random.integers(limits.min, limits.max, shape, endpoint=True), dtype)

    def weights(self, *shape: int) -> Array:
        """A matrix [..., depth, columns] whose products keep the size of their input."""
        return np.asarray(self.normal(*shape) / np.sqrt(shape[-2]), np.float32)

    def input(
        self,
        *shape: Dimension,
        dtype: DTypeLike = np.float32,
        between: tuple[int, int] | None = None,
    ) -> Value:
        """Normally distributed values, or else whole numbers `between` two bounds, inclusive."""

        def draw(sizes: list[int]) -> Array:
            if between is None:
                return self.random.standard_normal(sizes).astype(dtype)
            return self.random.integers(*between, sizes, endpoint=True).astype(dtype)

        self._dynamic |= {each for each in shape if isinstance(each, Dynamic)}
        return self._add_input(
            [each.name if isinstance(each, Dynamic) else each for each in shape],
            draw([each.size if isinstance(each, Dynamic) else each for each in shape]),
            draw([each.resized if isinstance(each, Dynamic) else each for each in shape]),
        )

    def input_of(self, array: Array, *, is_batch: bool = False) -> Value:
        if is_batch:
            self._dynamic.add(BATCH)
        first = [BATCH.name] if is_batch else array.shape[:1]
        return self._add_input([*first, *array.shape[1:]], array, array)

    def declared(self, value: Value, dtype: DTypeLike = np.float32) -> Value:
        """Gives a type to a value for which ONNX infers none."""
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._proto.value_info.append(helper.make_tensor_value_info(value.name, element_type, None))
        return value

    def sample_of(self, graph_input: Value) -> Array:
        return self._inputs[graph_input.name]

    def constant(self, constant: Array | float | list[int]) -> Value:
        tensor = numpy_helper.from_array(_as_array(constant))
        if self._constant_nodes:
            return self.op("Constant", value=tensor)
        tensor.name = f"constant{len(self._proto.initializer)}"
        self._proto.initializer.append(tensor)
        return Value(self, tensor.name)

    def op(self, op: str, *operands: Operand, **attributes: Any) -> Value:
        return self.op_with_outputs(1, op, *operands, **attributes)[0]

    def microsoft(self, op: str, *operands: Operand, **attributes: Any) -> Value:
        """One of onnxruntime's own operators."""
        return self.op(op, *operands, domain="com.microsoft", **attributes)

    def op_with_outputs(
        self, count: int, op: str, *operands: Operand, **attributes: Any
    ) -> list[Value]:
        inputs = [self._name_of(operand) for operand in operands]
        name = f"{op.lower()}{len(self._proto.node)}"
        outputs = [name, *(f"{name}_{index}" for index in range(1, count))]
        self._proto.node.append(helper.make_node(op, inputs, outputs, name, **attributes))
        return [Value(self, output) for output in outputs]

    def case(self, *outputs: Value, tolerance: Tolerance = ROUNDING) -> Case:
        """A case that expects what onnxruntime gives."""
        model = self._model(outputs)
        samples = {
            name: Sample(inputs, run_onnxruntime(model, inputs))
            for name, inputs in self._sample_inputs().items()
        }
        return Case(self._name, model, samples, tolerance)

    def case_matching(self, twins: dict[Value, Value], tolerance: Tolerance = ROUNDING) -> Case:
        """Each output expects what onnxruntime gives for its twin, which the case leaves out."""
        oracle = _without_unused(self._model(tuple(dict.fromkeys(twins.values()))))
        samples = {}
        for name, inputs in self._sample_inputs().items():
            results = run_onnxruntime(oracle, inputs)
            samples[name] = Sample(inputs, {y.name: results[twins[y].name] for y in twins})
        return Case(self._name, _without_unused(self._model(tuple(twins))), samples, tolerance)

    def case_expecting(self, expected: dict[Value, Array], tolerance: Tolerance) -> Case:
        """For where onnxruntime is inexact, or differs from one machine to another."""
        outputs = {value.name: array for value, array in expected.items()}
        samples = {"only": Sample(self._inputs, outputs)}
        return Case(self._name, self._model(tuple(expected)), samples, tolerance)

    def case_without_answer(self, *outputs: Value) -> Case:
        """For where ONNX leaves the values open. Targets must still agree on them."""
        samples = {name: Sample(inputs) for name, inputs in self._sample_inputs().items()}
        return Case(self._name, self._model(outputs), samples)

    def _add_input(self, shape: list[int | str], array: Array, resized: Array) -> Value:
        name = f"input{len(self._inputs)}"
        element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        self._proto.input.append(helper.make_tensor_value_info(name, element_type, shape))
        self._inputs[name] = array
        self._resized_inputs[name] = resized
        return Value(self, name)

    def _name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        return (operand if isinstance(operand, Value) else self.constant(operand)).name

    def _sample_inputs(self) -> dict[str, Tensors]:
        samples = {"only": self._inputs}
        if BATCH in self._dynamic:
            row = {name: array[LONE_ROW : LONE_ROW + 1] for name, array in self._inputs.items()}
            samples = {"batch": self._inputs, "row": row}
        if self._dynamic - {BATCH}:
            samples["resized"] = self._resized_inputs
        return samples

    def _model(self, outputs: tuple[Value, ...]) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset)]
        domains = sorted({node.domain for node in self._proto.node} - {""})
        # The version that has TreeEnsemble lacks the two older ensembles.
        is_newest = any(node.op_type == "TreeEnsemble" for node in self._proto.node)
        versions = {"ai.onnx.ml": 5 if is_newest else 3}
        opsets += [helper.make_opsetid(domain, versions.get(domain, 1)) for domain in domains]
        model = helper.make_model(self._proto, opset_imports=opsets, ir_version=9)
        inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        known = {value.name: value for value in (*inferred.value_info, *inferred.input)}
        for tensor in inferred.initializer:
            known[tensor.name] = helper.make_tensor_value_info(
                tensor.name, tensor.data_type, tensor.dims
            )
        # ONNX can infer nothing of onnxruntime's own operators.
        model.graph.output.extend(
            known.get(output.name, onnx.ValueInfoProto(name=output.name)) for output in outputs
        )
        return model
