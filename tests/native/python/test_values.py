"""Strings, containers and the narrow types, against onnxruntime and ONNX's own code."""

import itertools

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
import twinfer
from twinfer import errors

from onnx import TensorProto, helper, parser, reference


def model_of(graph, opset=21):
    imports = f'"" : {opset}, "ai.onnx.ml" : 3, "com.microsoft" : 1'
    return parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {graph}")


def session_of(graph, opset=21, engine=twinfer):
    return engine.InferenceSession(model_of(graph, opset).SerializeToString())


def plain(value):
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tolist())
    return [plain(each) for each in value] if isinstance(value, list) else value


WORDS = np.array([["a\0b", ""], ["żółć 🙂", "A"]])
ROWS = [np.ones((2, 1), np.float32), np.zeros((0, 1), np.float32)]
INSERT = """g (seq(float[?,1]) s, float[?,1] x) => (seq(float[?,1]) t, int64 n) {
    t = SequenceInsert(s, x)
    n = SequenceLength(s) }"""
MAYBE = """g (optional(float[2]) x) => (bool has, optional(float[2]) y) {
    has = OptionalHasElement(x)
    y = Identity(x) }"""
ZIP = "g (float[?,2] x) => (seq(map({}, float)) y) {{ y = ai.onnx.ml.ZipMap<{}>(x) }}"
CAST_MAP = "g (map(int64, float) x) => ({}[1,?] y) {{ y = ai.onnx.ml.CastMap<{}>(x) }}"
COUNTS = {5: 0.5, 0: 2.0, 2: -1.0}


@pytest.mark.parametrize(
    ("graph", "feeds"),
    [
        ("g (string[2,2] x) => (string[2,2] y) { y = Transpose(x) }", {"x": WORDS.astype(object)}),
        ("g (string[?] x) => (string[?] y) { y = Identity(x) }", {"x": WORDS[1]}),
        ("g (string[?] x) => (string[?] y) { y = Concat<axis=0>(x, x) }", {"x": WORDS[1, :0]}),
        ('g () => (string[2] y) { y = Constant<value_strings=["a", "bc"]>() }', {}),
        (INSERT, {"s": ROWS, "x": ROWS[0]}),
        (INSERT, {"s": [], "x": ROWS[0]}),
        (MAYBE, {"x": np.ones(2, np.float32)}),
        (MAYBE, {"x": None}),
        (MAYBE, {}),
        (ZIP.format("int64", "classlabels_int64s=[4, 9]"), {"x": np.eye(2, dtype=np.float32)}),
        (ZIP.format("string", 'classlabels_strings=["a", "b"]'), {"x": np.ones((0, 2), "f4")}),
        (CAST_MAP.format("float", 'cast_to="TO_FLOAT"'), {"x": COUNTS}),
        (
            CAST_MAP.format("int64", 'cast_to="TO_INT64", map_form="SPARSE", max_map=4'),
            {"x": COUNTS},
        ),
    ],
)
def test_values_come_and_go_as_in_onnxruntime(graph, feeds):
    ours, theirs = session_of(graph), session_of(graph, engine=onnxruntime)
    for side in ("get_inputs", "get_outputs"):
        assert [x.type for x in getattr(ours, side)()] == [x.type for x in getattr(theirs, side)()]
    expected = plain(theirs.run(None, feeds))
    assert plain(ours.run(None, feeds)) == expected
    assert plain(ours.create_bindings().run(None, feeds)) == expected


def test_a_sequence_shares_nothing_with_the_caller():
    rows = [np.ones((1, 1), np.float32)]
    bindings = session_of(INSERT).create_bindings()
    for _ in range(2):
        longer, length = bindings.run(None, {"s": rows, "x": rows[0]})
        longer[0][:] = 7
        assert (len(longer), length, rows[0].item()) == (2, 1, 1)


@pytest.mark.parametrize(
    ("graph", "feeds", "cause"),
    [
        (INSERT, {"s": ROWS[0], "x": ROWS[0]}, r"takes seq\(tensor\(float\)\), not ndarray"),
        (INSERT, {"s": [np.ones(1)], "x": ROWS[0]}, "has elements of type float64"),
        (CAST_MAP.format("float", "max_map=1"), {"x": {"a": 1.0}}, "input 'x'"),
        (
            "g (string[?] x) => (float[?] y) { y = Cast<to=1>(x) }",
            {"x": ["1", "one"]},
            '"one", not a',
        ),
        (
            "g (string[?] x) => (float[?] y) { y = Cast<to=1>(x) }",
            {"x": np.ones(1)},
            "wants strings",
        ),
        (
            "g (int64[?] x) => (y) { y = ai.onnx.ml.OneHotEncoder<cats_int64s=[1], zeros=0>(x) }",
            {"x": [1, 2]},
            "element 1 is not among its categories",
        ),
    ],
)
def test_a_wrong_value_is_named(graph, feeds, cause):
    with pytest.raises(errors.InvalidArgument, match=cause):
        session_of(graph).run(None, feeds)


def tree(true_child=1, feature=0):
    return f"""g (float[1,?] x) => (y) {{ y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1,
        nodes_treeids=[0, 0], nodes_nodeids=[0, 1], nodes_featureids=[{feature}, 0],
        nodes_modes=["BRANCH_LEQ", "LEAF"], nodes_values=[0.5, 0.0],
        nodes_truenodeids=[{true_child}, 0], nodes_falsenodeids=[1, 0],
        target_treeids=[0], target_nodeids=[1], target_ids=[0], target_weights=[1.0]>(x) }}"""


def matcher(pattern, engine=twinfer):
    model = model_of('g (string[?] x) => (bool[?] y) { y = RegexFullMatch<pattern="">(x) }')
    model.graph.node[0].attribute[0].s = pattern.encode()
    return engine.InferenceSession(model.SerializeToString())


def test_what_could_not_end_or_fit_is_refused():
    with pytest.raises(errors.InvalidProtobuf, match="a tree has a cycle"):
        session_of(tree(true_child=0))
    with pytest.raises(errors.InvalidProtobuf, match="tree 0 has no node 5"):
        session_of(tree(true_child=5))
    with pytest.raises(errors.InvalidArgument, match="test 4 features, but a row has 2"):
        session_of(tree(feature=3)).run(None, {"x": [[1, 2]]})
    for pattern in ("((a{1000}){1000}){1000}", "(" * 101 + ")" * 101):
        with pytest.raises(errors.Fail, match="a pattern may have at most"):
            matcher(pattern)
    with pytest.raises(errors.NotImplemented, match=r"the escape \\p"):
        matcher(r"\pL")
    with pytest.raises(errors.Fail, match="strings may take at most 2 GiB"):
        session_of("g (string[1] x, int64[1] n) => (y) { y = Tile(x, n) }").run(
            None, {"x": ["a" * 2**20], "n": [2**12]}
        )
    # A matcher that backtracks would never finish.
    assert not matcher("(a*)*b").run(None, {"x": ["a" * 10_000]})[0].any()


def test_patterns_match_as_in_re2():
    texts = [
        "".join(each) for size in range(5) for each in itertools.product("ab É\n", repeat=size)
    ]
    feeds = {"x": np.array(texts, object)}
    atoms = ["a", "b", ".", "é", r"\w", r"\S", "[^a]", "[a-b ]", r"[\W]", "[[:alpha:]]", r"\x61"]
    random = np.random.default_rng(0)

    def pattern_of(depth):
        if depth == 0:
            return random.choice(atoms)
        a, b = pattern_of(depth - 1), pattern_of(depth - 1)
        repeat = random.choice(["*", "+", "?", "*?", "{2}", "{0,2}", "{1,}", "{0}"])
        edge = random.choice(["^", "$", r"\b", r"\B"])
        flag = random.choice(["i", "s", "m"])
        return random.choice(
            [a + b, f"{a}|{b}", f"({a}){repeat}", a + edge + b, f"(?{flag}:{a}){b}"]
        )

    for pattern in (pattern_of(depth) for depth in (1, 2, 3) for _ in range(60)):
        ours, theirs = (matcher(pattern, each).run(None, feeds) for each in (twinfer, onnxruntime))
        assert plain(ours) == plain(theirs), pattern


def test_letters_change_case_as_in_python():
    letters = [
        chr(code) for code in range(0x2500) if len(chr(code).lower() + chr(code).upper()) == 2
    ]
    for action, change in (("LOWER", str.lower), ("UPPER", str.upper)):
        graph = (
            f'g (string[?] x) => (y) {{ y = StringNormalizer<case_change_action="{action}">(x) }}'
        )
        assert session_of(graph).run(None, {"x": letters})[0].tolist() == list(map(change, letters))


@pytest.mark.parametrize("name", ["8_e4m3fn", "8_e4m3fnuz", "8_e5m2", "8_e5m2fnuz", "4_e2m1fn"])
def test_every_float16_narrows_as_in_ml_dtypes(name):
    dtype = np.dtype(getattr(ml_dtypes, f"float{name}"))
    to = helper.np_dtype_to_tensor_dtype(dtype)
    graph = f"g (float[?] x) => (y) {{ n = Cast<to={to}, saturate=0>(x) y = Cast<to=1>(n) }}"
    x = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    with np.errstate(invalid="ignore"):
        expected = x.astype(dtype).astype(np.float32)
    x, expected = x[~np.isnan(x)], expected[~np.isnan(x)]
    np.testing.assert_array_equal(session_of(graph, 25).run(None, {"x": x})[0], expected)


def test_a_nan_key_matches_nan():
    model = model_of(
        """g (float[?] x) => (y) {
        y = ai.onnx.ml.LabelEncoder<keys_floats=[1.0, 0.0], values_int64s=[5, 6]>(x) }"""
    )
    model.graph.node[0].attribute[0].floats[0] = np.nan
    session = twinfer.InferenceSession(model.SerializeToString())
    assert session.run(None, {"x": [np.nan, -0.0, 1]})[0].tolist() == [5, 6, -1]


def test_integers_wrap_in_two_bits():
    graph = f"g (int32[?] x) => (y) {{ n = Cast<to={TensorProto.INT2}>(x) y = Cast<to=6>(n) }}"
    assert session_of(graph, 25).run(None, {"x": [-3, -2, 1, 2, 7]})[0].tolist() == [
        1,
        -2,
        1,
        -2,
        -1,
    ]


BLOCKS = {
    "q4_0": 18,
    "q4_1": 20,
    "q5_0": 22,
    "q5_1": 24,
    "q8_0": 34,
    "q8_1": 36,
    "iq4_nl": 18,
    "mxfp4": 17,
}
LONG_BLOCKS = {
    "q2_k": 84,
    "q3_k": 110,
    "q4_k": 144,
    "q5_k": 176,
    "q6_k": 210,
    "q8_k": 292,
    "iq4_xs": 136,
    "tq2_0": 66,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", BLOCKS | LONG_BLOCKS)
def test_gguf_blocks_decode_as_in_onnx(name):
    shape = f"[8, {32 if name in BLOCKS else 256}]"
    graph = (
        f'g (uint8[?] x) => (y) {{ y = DequantizePacked<format="gguf:{name}", shape={shape}>(x) }}'
    )
    feeds = {"x": np.random.default_rng(0).integers(0, 256, 8 * (BLOCKS | LONG_BLOCKS)[name], "u1")}
    expected = reference.ReferenceEvaluator(model_of(graph, 29)).run(None, feeds)
    np.testing.assert_array_equal(session_of(graph, 29).run(None, feeds), expected)


@pytest.mark.parametrize(
    "node",
    [
        "com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, , , , k, v)",
        "Attention<q_num_heads=2, kv_num_heads=2>(x, x, x, , k, v)",
    ],
)
def test_an_empty_cache_may_have_heads_of_no_size(node):
    past = "float[1,2,past,size]"
    session = session_of(
        f"g (float[1,n,8] x, {past} k, {past} v) => (y, a, b) {{ y, a, b = {node} }}", 23
    )
    x = np.random.default_rng(0).standard_normal((1, 3, 8), np.float32)
    blank, sized = (
        session.run(None, {"x": x} | dict.fromkeys("kv", np.zeros((1, 2, 0, size), np.float32)))
        for size in (0, 4)
    )
    assert plain(blank) == plain(sized)


def test_an_ort_file_is_named(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    model = model_of("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    with pytest.raises(errors.InvalidProtobuf, match=r"an \.ort file.*use the \.onnx"):
        twinfer.InferenceSession(options.optimized_model_filepath)
