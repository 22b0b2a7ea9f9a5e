"""Strings within a model, so that every target runs them. Hashes stand for them at its outputs."""

from collections.abc import Iterator

import numpy as np

from case import Case
from graph_builder import Graph, Value

TEXTS = np.array(["The cat  sat", "", "ÉTÉ à Köln, 2024", "a,b,,c ", "sat the CAT"], object)


def cases() -> Iterator[Case]:
    def hashed(strings: Value) -> Value:
        return strings.graph.microsoft("MurmurHash3", strings, positive=0)

    def texts_of(graph: Graph) -> Value:
        return graph.op("Gather", TEXTS, graph.input_of(np.array([2, 0, 4, 1, 3, 0])))

    graph = Graph("moved")
    x = texts_of(graph)
    grid = x.op("Reshape", [2, 3])
    distinct, *positions = graph.op_with_outputs(4, "Unique", x)
    moved = [
        grid.op("Transpose"),
        grid.op("Concat", grid.op("Slice", [1], [3], [1]), axis=1),
        graph.op("Where", x.op("Equal", TEXTS[:1]), TEXTS[3:4], x),
        x.op("Tile", [2]).op("ScatterElements", [7], TEXTS[2:3]),
        *graph.op_with_outputs(2, "Split", x, [1, 5]),
        distinct,
        grid.op("StringConcat", TEXTS[:3]),
    ]
    yield graph.case(*map(hashed, moved), *positions)

    graph = Graph("numbers_as_strings")
    x = graph.input_of(np.array([0.1, -2, 1e20, 1.25e-7, np.inf], np.float32))
    whole = graph.input_of(np.array([2**62 + 1, -7]))
    yield graph.case(
        *(hashed(each.op("Cast", to=8)) for each in (x, whole)),
        x.op("Cast", to=8).op("Cast", to=1),
        whole.op("Cast", to=8).op("Cast", to=7),
    )

    graph = Graph("tokens")
    x = texts_of(graph)
    shared = {"mark": 0, "mincharnum": 1, "pad_value": "#"}
    tokens = [
        graph.microsoft("Tokenizer", x, **(shared | each))
        for each in (
            {"tokenexp": "[a-zA-Z0-9_]+"},
            {"tokenexp": r"\S|\S\S\S", "mincharnum": 2, "mark": 1},
            {"separators": [" ", ",+"], "mincharnum": 2},
            {"separators": [""]},
        )
    ]
    counts = tokens[0].op(
        "TfIdfVectorizer",
        mode="TFIDF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=1,
        pool_strings=["sat", "b", "The", "sat", "a", "b"],
        ngram_counts=[0, 2],
        ngram_indexes=[2, 0, 3, 1],
        weights=[0.5, 2.0, 3.0, 4.0],
    )
    matches = x.op("RegexFullMatch", pattern=r"(?i).*\b(cat|köln)\b.{0,6}")
    pieces, lengths = graph.op_with_outputs(2, "StringSplit", x, delimiter=",", maxsplit=2)
    yield graph.case(*map(hashed, [*tokens, pieces]), lengths, counts, matches)
