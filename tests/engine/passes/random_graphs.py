"""Seeded chains of layers, for the ways in which passes meet that no other case foresaw.

Every axis but the batch has one size, so any layer can follow any other, and a pass that mistakes
one axis for another gives wrong values rather than an error.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from case import Array, Case, Tolerance
from graph_builder import BATCH, Graph, Value
from layers import ACTIVATIONS, batch_norm, conv, dense, longhand_layer_norm, mean, squeeze_excite

GRAPHS = 24
LAYERS = 10
SIZE = 5

# Ten layers deep, a norm or a softmax magnifies the rounding of those before it.
TOLERANCE = Tolerance(of_largest=1e-4)

Option = TypeVar("Option")


class _Chain:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.values = [graph.input(BATCH, SIZE, SIZE, SIZE)]

    def pick(self, options: Sequence[Option]) -> Option:
        return options[int(self.graph.random.integers(len(options)))]

    def axis(self) -> int:
        return self.pick([1, 2, 3, -1, -2, -3])

    def constant(self) -> Array:
        rank = self.pick(range(4))
        return self.graph.positive(*(self.pick([1, SIZE]) for _ in range(rank)))

    def combine(self, x: Value, other: Value | Array) -> Value:
        operands = self.pick([(x, other), (other, x)])
        return self.graph.op(self.pick(["Add", "Add", "Sub", "Mul", "Max"]), *operands)

    def transpose(self, x: Value) -> Value:
        return x.op("Transpose", perm=[0, *self.graph.random.permutation([1, 2, 3]).tolist()])

    def attend(self, x: Value) -> Value:
        scores = x.op("Tanh") @ self.transpose(self.pick(self.values).op("Tanh")) * 0.5
        scores = self.combine(scores, self.constant()) if self.pick([False, True]) else scores
        return scores.op("Softmax", axis=self.pick([-1, 3, 2])) @ self.pick(self.values)

    def splice(self, x: Value) -> Value:
        axis = self.axis()
        joined = x.op("Concat", self.pick(self.values), axis=axis)
        return joined.op("Slice", [2], [2 + SIZE], [axis])

    def grow(self) -> None:
        window = {"kernel_shape": [3, 3], "pads": [1] * 4}
        layers: list[Callable[[Value], Value]] = [
            lambda x: conv(x, SIZE, SIZE, [1, 1], bias=self.pick([False, True])),
            lambda x: conv(x, SIZE, SIZE, [3, 3], group=self.pick([1, SIZE])),
            lambda x: dense(x, SIZE, SIZE),
            lambda x: x @ self.graph.weights(SIZE, SIZE),
            lambda x: batch_norm(x, SIZE),
            lambda x: self.pick(list(ACTIVATIONS.values()))(x),
            lambda x: x.op("Relu"),
            lambda x: x / self.constant(),
            lambda x: self.combine(x, self.constant()),
            lambda x: self.combine(x, self.pick(self.values)),
            lambda x: self.combine(x, mean(self.pick(self.values), self.axis())),
            lambda x: x.op(self.pick(["MaxPool", "AveragePool"]), **window),
            lambda x: x.op("Softmax", axis=self.axis()),
            lambda x: longhand_layer_norm(x, SIZE, epsilon=0.1),
            lambda x: squeeze_excite(x, SIZE, "Sigmoid"),
            lambda x: dense(x.op("Reshape", [0, -1, SIZE]), SIZE, SIZE).op(
                "Reshape", x.op("Shape")
            ),
            self.transpose,
            self.attend,
            self.splice,
        ]
        self.values.append(self.pick(layers)(self.values[-1]))


def cases() -> Iterator[Case]:
    for number in range(GRAPHS):
        chain = _Chain(Graph(f"chain_{number}"))
        for _ in range(LAYERS):
            chain.grow()
        inner, last = chain.pick(chain.values[:-1]), chain.values[-1]
        yield chain.graph.case(inner, last, tolerance=TOLERANCE)
