"""RNN, GRU and LSTM."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from case import ROUNDING, Array, Case
from graph_builder import Dynamic, Graph, Operand, Value

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
# The operator, and the attributes that choose its equations.
CELLS: dict[str, tuple[str, dict[str, Any]]] = {
    "rnn": ("RNN", {}),
    "gru": ("GRU", {}),
    "gru_reset_after": ("GRU", {"linear_before_reset": 1}),
    "lstm": ("LSTM", {}),
}
FEATURES = 7
HIDDEN = 19


def _weights(graph: Graph, op: str, directions: int) -> list[Array]:
    units = GATES[op] * HIDDEN
    shapes = ((units, FEATURES), (units, HIDDEN), (2 * units,))
    return [graph.normal(directions, *shape) / np.float32(4) for shape in shapes]


def _states(op: str) -> int:
    return 2 if op == "LSTM" else 1


def _layer(x: Value, op: str, *operands: Operand, **attributes: Any) -> list[Value]:
    return x.graph.op_with_outputs(
        1 + _states(op), op, x, *operands, hidden_size=HIDDEN, **attributes
    )


def _batch_first(name: str, op: str, attributes: dict[str, Any]) -> Case:
    """onnxruntime has no layout = 1, so its answer for layout = 0 is transposed."""
    graph = Graph(f"{name}_batch_first")
    weights = _weights(graph, op, 2)
    lengths = np.array([2, 4, 3], np.int32)
    arrays = [
        graph.normal(4, 3, FEATURES),
        *(graph.normal(2, 3, HIDDEN) for _ in range(_states(op))),
    ]

    def build(graph: Graph, inputs: list[Array], layout: int) -> list[Value]:
        x, *states = (graph.input_of(array) for array in inputs)
        return _layer(
            x,
            op,
            *weights,
            lengths,
            *states,
            direction="bidirectional",
            layout=layout,
            **attributes,
        )

    time_first = Graph(name)
    sequence, *last = (
        time_first.case(*build(time_first, arrays, 0)).samples["only"].outputs.values()
    )
    expected = [sequence.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in last)]
    outputs = build(graph, [array.swapaxes(0, 1) for array in arrays], 1)
    return graph.case_expecting(dict(zip(outputs, expected, strict=True)), ROUNDING)


def cases() -> Iterator[Case]:
    for name, (op, attributes) in CELLS.items():
        graph = Graph(name, opset=7)
        x = graph.input(Dynamic("steps", 5, 1), Dynamic("rows", 3, 9), FEATURES)
        yield graph.case(
            *_layer(x, op, *_weights(graph, op, 1)[:2], **attributes),
            *_layer(x, op, *_weights(graph, op, 1), direction="reverse", **attributes),
            *_layer(x, op, *_weights(graph, op, 2), direction="bidirectional", **attributes),
        )

        graph = Graph(f"{name}_uneven_lengths")
        x = graph.input(5, 4, FEATURES)
        lengths = graph.input_of(np.array([5, 2, 0, 3], np.int32))
        states = [graph.input(2, 4, HIDDEN) for _ in range(_states(op))]
        constant = _weights(graph, op, 2)
        yield graph.case(
            *(
                output
                for weights in (constant, [graph.input_of(array) for array in constant])
                for output in _layer(
                    x, op, *weights, lengths, *states, direction="bidirectional", **attributes
                )
            )
        )

        graph = Graph(f"{name}_clipped")
        x = graph.input(6, 2, FEATURES)
        yield graph.case(*_layer(x, op, *_weights(graph, op, 1), clip=0.4, **attributes))

        yield _batch_first(name, op, attributes)

    graph = Graph("lstm_variants")
    x = graph.input(4, 2, FEATURES)
    both = {"direction": "bidirectional"}
    peepholes = graph.normal(2, 3 * HIDDEN)
    yield graph.case(
        *_layer(x, "LSTM", *_weights(graph, "LSTM", 2), None, None, None, peepholes, **both),
        *_layer(x, "LSTM", *_weights(graph, "LSTM", 1), input_forget=1),
        *_layer(
            x,
            "LSTM",
            *_weights(graph, "LSTM", 2),
            activations=["HardSigmoid", "Softsign", "ScaledTanh", "Sigmoid", "Elu", "Affine"],
            activation_alpha=[0.3, 1.5, 0.8, 0.5],
            activation_beta=[0.4, 0.7, 0.1],
            **both,
        ),
        *_layer(
            x,
            "GRU",
            *_weights(graph, "GRU", 2),
            activations=["Sigmoid", "LeakyRelu", "Sigmoid", "ThresholdedRelu"],
            activation_alpha=[0.2, 0.1],
            **both,
        ),
        *_layer(x, "RNN", *_weights(graph, "RNN", 2), activations=["Relu", "Softplus"], **both),
    )
