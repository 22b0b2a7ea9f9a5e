"""Float models to quantize, in ONNX's text syntax. A name that starts with `w` is a random weight.

The output `y` goes through the layers. Any other does not, and so must keep every bit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

import onnx
from onnx import numpy_helper


@dataclass(frozen=True)
class Source:
    name: str
    model: onnx.ModelProto
    shape: tuple[int, ...]  # Of a sample of its one input, `x`.
    dtype: DTypeLike


def _source(
    name: str, opset: int, shape: tuple[int, ...], text: str, dtype: DTypeLike = np.float32
) -> Source:
    """`wa_8_3` has the shape [8, 3]."""
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": {opset}, "local": 1], producer_name: "tests",
            doc_string: "About it", metadata_props: ["labels": "a,b"]> {text}"""
    )
    random = np.random.default_rng(0)
    for weight in sorted(set(re.findall(r"\bw[a-z]*(?:_\d+)+", text))):
        sizes = [int(size) for size in weight.split("_")[1:]]
        values = (
            random.uniform(0.5, 1, sizes) if "positive" in weight else random.normal(0, 0.3, sizes)
        )
        model.graph.initializer.append(numpy_helper.from_array(values.astype(dtype), weight))
    onnx.checker.check_model(model, full_check=True)
    return Source(name, model, shape, dtype)


def _old_operators(opset: int, **outputs: str) -> Source:
    """Each keyword is an output of rank 4, with the nodes that compute it."""
    declared = "".join(f", float[?,?,?,?] {name}" for name in outputs)
    return _source(
        f"opset {opset}",
        opset,
        (2, 3, 4, 6),
        f"""old (float[batch,3,4,6] x) => (float[batch,5,4,6] y {declared}) {{
            mixed = Conv (x, wa_5_3_1_1)
            y = MatMul (mixed, wb_6_6)
            {" ".join(outputs.values())}
        }}""",
    )


def sources() -> Iterator[Source]:
    yield _source(
        "convolutions",
        17,
        (2, 3, 12, 12),
        """net (float[batch,3,height,width] x) => (float[batch,10] y) {
            a = Conv <pads = [1,1,1,1]> (x, wa_8_3_3_3)
            b = BatchNormalization (a, wpositive_8, wb_8, wc_8, wpositive_8)
            c = HardSwish (b)
            d = Conv <group = 8, pads = [1,1,1,1]> (c, wd_8_1_3_3, wd_8)
            e = Relu (d)
            gate_in = GlobalAveragePool (e)
            gate_mixed = Conv (gate_in, we_8_8_1_1)
            gate = Sigmoid (gate_mixed)
            f = Mul (e, gate)
            g = Conv <group = 2> (f, wf_8_4_1_1)
            h = Add (g, c)
            i = MaxPool <kernel_shape = [2,2], strides = [2,2]> (h)
            j = AveragePool <kernel_shape = [2,2], strides = [2,2]> (e)
            k = Concat <axis = 1> (i, j)
            l = Conv (k, wg_32_16_3_3, wg_32)
            m = GlobalAveragePool (l)
            n = Flatten (m)
            y = Gemm <transB = 1, alpha = 2.0> (n, wh_10_32, wh_10)
        }""",
    )
    yield _source(
        "a tied table, and functions",
        18,
        (2, 5, 32),
        """net (float[batch,length,32] x) => (float[batch,length,40] y) {
            ids = Constant <value = int64[5] {3, 39, 0, 7, 7}> ()
            shape = Shape <start = 1, end = 2> (x)
            zero = Constant <value = int64[1] {0}> ()
            taken = Slice (ids, zero, shape)
            entries = Gather (wtable_40_32, taken)
            a = Add (x, entries)
            b = local.Block (a, wa_32_32, wa_32)
            c = local.Block (b, wb_32_32, wb_32)
            head = Transpose (wtable_40_32)
            y = MatMul (c, head)
        }
        <domain: "local", opset_import: ["": 18]>
        Block (input, matrix, bias) => (output) {
            normal = LayerNormalization (input, bias)
            product = MatMul (normal, matrix)
            biased = Add (product, bias)
            output = Add (biased, input)
        }""",
    )
    yield _source(
        "branches and a loop",
        11,
        (3, 32),
        """net (float[batch,32] x) => (float[batch,32] y, float[batch,32] same, float[1] fixed) {
            same = Identity (x)
            fixed = Constant <value = float[1] {2}> ()
            a = MatMul (x, wa_32_32)
            total = ReduceSum <keepdims = 0> (x)
            limit = Constant <value = float {0}> ()
            is_high = Greater (total, limit)
            b = If (is_high) <
                then_branch = high () => (float[batch,32] t) { t = MatMul (a, wb_32_32) },
                else_branch = low () => (float[batch,32] e) {
                    soft = Softmax (a)
                    e = MatMul (soft, wb_32_32)
                }>
            turns = Constant <value = int64 {2}> ()
            go = Constant <value = bool {1}> ()
            y = Loop (turns, go, b) <
                body = turn (int64 i, bool on, float[batch,32] state) =>
                            (bool next, float[batch,32] result) {
                    next = Identity (on)
                    step = Gemm (state, wc_32_32, wc_32)
                    result = Add (step, a)
                }>
        }""",
    )
    yield _source(
        "transposed convolutions",
        13,
        (1, 16, 6, 6),
        """net (float[1,16,6,6] x) => (float[1,8,25,25] y) {
            a = ConvTranspose <strides = [2,2]> (x, wa_16_12_2_2, wa_12)
            b = Relu (a)
            y = ConvTranspose <strides = [2,2], group = 2> (b, wb_12_4_3_3)
        }""",
    )
    yield _source(
        "recurrent layers",
        14,
        (3, 2, 16),
        """net (float[length,batch,16] x) => (float[length,1,batch,16] y) {
            a = LSTM <hidden_size = 8, direction = "bidirectional"> (x, wa_2_32_16, wb_2_32_8)
            b = Transpose <perm = [0,2,1,3]> (a)
            shape = Constant <value = int64[3] {0, 0, 16}> ()
            c = Reshape (b, shape)
            y = GRU <hidden_size = 16> (c, wc_1_48_16, wd_1_48_16, we_1_96)
        }""",
    )
    yield _source(
        "stacked weights",
        13,
        (4, 3, 32),
        """net (float[4,rows,32] x) => (float[4,rows,32] y) {
            a = MatMul (x, wa_4_32_32)
            b = Einsum <equation = "erk,enk->ern"> (a, wb_4_32_32)
            second = Constant <value = int64 {1}> ()
            one = Gather (wc_2_32_32, second)
            y = MatMul (b, one)
        }""",
    )
    yield _source(
        "float16, with a table and branches",
        14,
        (2, 5, 32),
        """net (float16[batch,5,32] x) => (float16[batch,5,32] y) {
            wide = Cast <to = 1> (x)
            total = ReduceSum <keepdims = 0> (wide)
            limit = Constant <value = float {0}> ()
            is_high = Greater (total, limit)
            ids = ArgMax <axis = 2, keepdims = 0> (x)
            entries = Gather (wtable_32_32, ids)
            a = Add (x, entries)
            product = MatMul (a, wa_32_32)
            b = Add (product, wa_32)
            y = If (is_high) <
                then_branch = high () => (float16[batch,5,32] t) { t = MatMul (b, wb_32_32) },
                else_branch = low () => (float16[batch,5,32] e) {
                    squashed = Tanh (b)
                    e = MatMul (squashed, wb_32_32)
                }>
        }""",
        np.float16,
    )
    yield _source(
        "convolutions in branches",
        13,
        (1, 8, 6, 6),
        """net (float[1,8,6,6] x) => (float[1,8,6,6] y) {
            total = ReduceSum <keepdims = 0> (x)
            limit = Constant <value = float {1000}> ()
            is_low = Less (total, limit)
            y = If (is_low) <
                then_branch = low () => (float[1,8,6,6] t) {
                    a = Conv <pads = [1,1,1,1]> (x, wa_8_8_3_3, wa_8)
                    b = Relu (a)
                    t = Conv <pads = [1,1,1,1]> (b, wb_8_8_3_3)
                },
                else_branch = high () => (float[1,8,6,6] e) {
                    e = Conv <pads = [1,1,1,1]> (x, wc_8_8_3_3)
                }>
        }""",
    )
    yield _source(
        "a table tied to its head",
        17,
        (1, 3, 96),
        """net (float[1,length,96] x) => (float[1,length,4096] y) {
            ids = ArgMax <axis = 2, keepdims = 0> (x)
            entries = Gather (wtable_4096_96, ids)
            a = MatMul (entries, wa_96_96)
            head = Transpose (wtable_4096_96)
            y = MatMul (a, head)
        }""",
    )
    yield _old_operators(
        7,
        sliced="sliced = Slice <starts = [1], ends = [3], axes = [2]> (x)",
        clipped="clipped = Clip <max = 0.5> (x)",
        padded="""wide = Cast <to = 11> (x)
            border = Pad <pads = [0,0,1,0,0,0,0,2], value = 1.5> (wide)
            padded = Cast <to = 1> (border)""",
        top="top, places = TopK <k = 2> (x)",
        enlarged="enlarged = Upsample <scales = [1.0,1.0,2.0,1.5]> (x)",
        normal="""normal = BatchNormalization <spatial = 1>
            (x, wpositive_3, wc_3, wd_3, wpositive_3)""",
        dropped="dropped = Dropout <ratio = 0.25> (x)",
        soft="soft = Softmax (x)",
    )
    yield _old_operators(
        10,
        resized="""scales = Constant <value = float[4] {1, 1, 1.75, 0.6}> ()
            resized = Resize (x, scales)""",
        smooth='smooth = Resize <mode = "linear"> (x, scales)',
        scattered="""places = Constant <value = int64[1,1,1,2] {5, 0}> ()
            scattered = Scatter <axis = 3> (x, places, wc_1_1_1_2)""",
        hot="""depth = Constant <value = int64 {4}> ()
            levels = Constant <value = float[2] {0, 1}> ()
            picks = ArgMax <axis = 1, keepdims = 0> (x)
            hot = OneHot (picks, depth, levels)""",
    )
    yield _old_operators(
        12,
        left="left, right = Split <axis = 3, split = [2,4]> (x)",
        summed="summed = ReduceSum <axes = [1]> (x)",
        moved="""flat = Squeeze <axes = [1]> (summed)
            moved = Unsqueeze <axes = [3]> (flat)""",
        mean="mean = ReduceMean <axes = [2]> (x)",
        logs="logs = LogSoftmax <axis = 2> (x)",
        hard="hard = Hardmax <axis = 3> (x)",
    )
