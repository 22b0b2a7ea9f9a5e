"""ai.onnx.ml, in forms that its few node tests and the usual exporters lack."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from case import EXACT, ROUNDING, Array, Case
from graph_builder import Graph, Value
from onnx import numpy_helper

ML = "ai.onnx.ml"
FEATURES = 5
MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")
# Rows and thresholds share these, so that many comparisons are ties.
NUMBERS = np.array([-np.inf, -2, -0.5, -0.0, 0, 1e-45, 0.1, 1, 3, np.inf], np.float32)


def _rows(graph: Graph, count: int, dtype: type = np.float32) -> Value:
    numbers = np.append(NUMBERS, np.nan).astype(dtype)
    return graph.input_of(graph.random.choice(numbers, (count, FEATURES)))


def _trees(graph: Graph, count: int, vote: str, targets: list[int]) -> dict[str, Any]:
    """Uneven trees, some only a leaf, with every test and both ways for a missing value."""
    random = graph.random
    lists: dict[str, list[Any]] = defaultdict(list)

    def add(prefix: str, **fields: Any) -> None:
        for name, value in fields.items():
            lists[f"{prefix}_{name}"].append(value)

    for tree in range(count):
        size, node = 1, 0
        while node < size:
            is_leaf = size > 12 or random.random() < 0.15
            add("nodes", treeids=tree, nodeids=node, featureids=int(random.integers(FEATURES)))
            add("nodes", modes="LEAF" if is_leaf else f"BRANCH_{random.choice(MODES)}")
            add("nodes", values=float(random.choice(NUMBERS)))
            add(
                "nodes", truenodeids=0 if is_leaf else size, falsenodeids=0 if is_leaf else size + 1
            )
            add("nodes", missing_value_tracks_true=int(random.integers(2)))
            for target in targets if is_leaf else []:
                weight = float(random.normal())
                add(vote, treeids=tree, nodeids=node, ids=target, weights=weight)
            size, node = size + (0 if is_leaf else 2), node + 1
    return lists


def _forests() -> Iterator[Case]:
    # Few rows go through eight trees at a time, and many through one tree. The last is threaded.
    for rows, trees in ((3, 19), (37, 3), (203, 21)):
        graph = Graph(f"trees_on_{rows}_rows")
        x = _rows(graph, rows)
        outputs = []
        for aggregate in ("SUM", "AVERAGE", "MIN", "MAX"):
            lists = _trees(graph, trees, "target", [0, 1, 2])
            lists |= {"aggregate_function": aggregate, "base_values": [1.0, 2.0, 3.0]}
            outputs.append(x.op("TreeEnsembleRegressor", domain=ML, n_targets=3, **lists))
        for transform, labels, voted in (
            ("SOFTMAX", [7, 5, 9], [0, 1, 2]),
            ("LOGISTIC", [0, 1], [0]),
            ("NONE", [0, 1], [0]),
        ):
            lists = _trees(graph, trees, "class", voted)
            lists |= {"post_transform": transform, "classlabels_int64s": labels}
            outputs += graph.op_with_outputs(2, "TreeEnsembleClassifier", x, domain=ML, **lists)
        yield graph.case(*outputs)

    graph = Graph("one_row_through_many_trees")
    lists = _trees(graph, 450, "target", [0])
    yield graph.case(_rows(graph, 1).op("TreeEnsembleRegressor", domain=ML, n_targets=1, **lists))

    graph = Graph("a_tiny_forest")
    lists = _trees(graph, 2, "class", [0, 1, 2]) | {"classlabels_int64s": [0, 1, 2]}
    x = _rows(graph, 9, np.float64)
    yield graph.case(*graph.op_with_outputs(2, "TreeEnsembleClassifier", x, domain=ML, **lists))

    graph = Graph("trees_on_integers")
    x = graph.input(11, FEATURES, dtype=np.int64, between=(-2, 3))
    lists = _trees(graph, 4, "class", [0, 1, 2]) | {"classlabels_int64s": [0, 1, 2]}
    yield graph.case(*graph.op_with_outputs(2, "TreeEnsembleClassifier", x, domain=ML, **lists))

    for dtype in (np.float32, np.float64):
        graph = Graph(f"sets_of_{np.dtype(dtype).name}")
        x = _rows(graph, 40, dtype)

        def tensor(numbers: list[float], of: type = dtype) -> Any:
            return numpy_helper.from_array(np.array(numbers, of))

        y = x.op(
            "TreeEnsemble",
            domain=ML,
            n_targets=1,
            tree_roots=[0],
            nodes_featureids=[0, 1, 2],
            nodes_modes=tensor([6, 6, 0], np.uint8),
            nodes_splits=tensor([0, 0, 0.5]),
            membership_values=tensor([1, 3, -2, np.nan, 0, np.nan]),
            nodes_missing_value_tracks_true=[1, 0, 1],
            nodes_trueleafs=[0, 1, 1],
            nodes_truenodeids=[1, 0, 2],
            nodes_falseleafs=[0, 1, 1],
            nodes_falsenodeids=[2, 1, 3],
            leaf_targetids=[0, 0, 0, 0],
            leaf_weights=tensor([1, 2, 3, 4]),
        )
        a, b, c = graph.sample_of(x).T[:3]
        is_member = np.isin(a, [1, 3, -2]) | np.isnan(a)
        leaves = np.where(is_member, np.where(b == 0, 1, 2), np.where(c > 0.5, 4, 3))
        yield graph.case_expecting({y: leaves.astype(dtype)[:, np.newaxis]}, EXACT)


def _floats(array: Array) -> list[float]:
    return [float(each) for each in array.flat]


def _models() -> Iterator[Case]:
    graph = Graph("linear_models")
    x = graph.input(6, 4)
    outputs = []
    for transform in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"):
        line: dict[str, Any] = {"domain": ML, "post_transform": transform}
        line |= {"coefficients": _floats(graph.normal(12)), "intercepts": _floats(graph.normal(3))}
        outputs += graph.op_with_outputs(
            2, "LinearClassifier", x, classlabels_ints=[4, 2, 8], **line
        )
        outputs.append(x.op("LinearRegressor", targets=3, **line))
    yield graph.case(*outputs)

    graph = Graph("probit")
    x = graph.input_of(np.array([[0.5], [0.841344746], [0.025], [1e-20]], np.float32))
    y = x.op("LinearRegressor", domain=ML, coefficients=[1.0], post_transform="PROBIT")
    quantiles = np.array([[0], [1], [-1.959964], [-9.26234]], np.float32)
    yield graph.case_expecting({y: quantiles}, ROUNDING)

    graph = Graph("support_vectors")
    x = graph.input(7, 4)
    outputs = []
    for kernel, counts, is_calibrated in (
        ("RBF", [2, 1, 3, 2], False),
        ("POLY", [3, 2], False),
        ("SIGMOID", [2, 2, 2], True),
    ):
        classes, vectors = len(counts), sum(counts)
        pairs = classes * (classes - 1) // 2
        svm: dict[str, Any] = {
            "domain": ML,
            "kernel_type": kernel,
            "kernel_params": [0.2, 0.5, 3.0],
        }
        svm["support_vectors"] = _floats(graph.normal(vectors, 4))
        weights = _floats(graph.normal(vectors))
        outputs.append(
            x.op("SVMRegressor", n_supports=vectors, coefficients=weights, rho=[0.5], **svm)
        )
        svm |= {"classlabels_ints": list(range(classes)), "vectors_per_class": counts}
        svm["coefficients"] = _floats(graph.normal(classes - 1, vectors))
        for name in ("rho", "prob_a", "prob_b") if is_calibrated else ("rho",):
            svm[name] = _floats(graph.normal(pairs))
        outputs += graph.op_with_outputs(2, "SVMClassifier", x, **svm)
    yield graph.case(*outputs)


def _features() -> Iterator[Case]:
    graph = Graph("features")
    x = graph.input_of(np.array([[1, np.nan, 3], [0, 0, 0], [-1, 2, 0.5]], np.float32))
    codes = graph.input(3, 2, dtype=np.int64, between=(0, 4))
    whole = x.op(
        "Imputer", domain=ML, imputed_value_floats=[7.0, 8.0, 9.0], replaced_value_float=np.nan
    )
    graph.declared(whole)
    names = codes.op(
        "CategoryMapper", domain=ML, cats_int64s=[3, 1, 0], cats_strings=["c", "a", "é"]
    )
    yield graph.case(
        *(whole.op("Normalizer", domain=ML, norm=norm) for norm in ("MAX", "L1", "L2")),
        codes.op("Scaler", domain=ML, offset=[1.0, 2.0], scale=[0.5, 3.0]),
        codes.op("Imputer", domain=ML, imputed_value_int64s=[9], replaced_value_int64=1),
        whole.op("FeatureVectorizer", whole, domain=ML, inputdimensions=[2, 5]),
        whole.op("ArrayFeatureExtractor", [2, 0], domain=ML),
        x.op("LabelEncoder", domain=ML, keys_floats=[3.0, 0.5, 0.0], values_int64s=[1, 2, 3]),
        codes.op("OneHotEncoder", domain=ML, cats_int64s=[4, 0, 2]),
        names.op("OneHotEncoder", domain=ML, cats_strings=["é", "a", "_Unused"]),
        *(graph.microsoft("MurmurHash3", each, seed=3, positive=0) for each in (names, codes)),
        graph.microsoft("CDist", whole, graph.normal(4, 3), metric="euclidean"),
    )


def cases() -> Iterator[Case]:
    yield from _forests()
    yield from _models()
    yield from _features()
