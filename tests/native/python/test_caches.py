"""A decoder's cache that is fed back through `run`, whatever the caller does with it in between."""

import copy
import pickle

import numpy as np
import pytest
import twinfer

from onnx import TensorProto, helper

FEATURES = 8


def cache_of(*tokens):
    """Two heads, with every feature of a token equal to its number, and negated in the second."""
    numbers = np.array([tokens, [-token for token in tokens]], np.float32)
    return numbers.reshape(1, 2, -1, 1).repeat(FEATURES, -1)


@pytest.fixture(scope="module")
def step():
    inputs = ["query", "token", "token", "past_key", "past_value", "last", "total"]
    outputs = ["mean", "key", "value"]
    heads = {"num_heads": 2, "kv_num_heads": 2}
    node = helper.make_node("GroupQueryAttention", inputs, outputs, domain="com.microsoft", **heads)
    shapes = dict.fromkeys(inputs[:2], (1, 1, 2 * FEATURES))
    shapes |= dict.fromkeys(inputs[3:5], (1, 2, "length", FEATURES))
    declared = [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]
    declared += [helper.make_tensor_value_info(name, TensorProto.INT32, [1]) for name in inputs[5:]]
    results = [helper.make_tensor_value_info(name, 1, None) for name in outputs]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "decoder", declared, results)
    session = twinfer.InferenceSession(
        helper.make_model(graph, opset_imports=opsets).SerializeToString()
    )

    def run(past, token):
        """The queries are zeros, so the result is the mean of the values."""
        key, value = past[1:]
        new = cache_of(token).reshape(1, 1, -1)
        feeds = {"query": new * 0, "token": new, "past_key": key, "past_value": value}
        mean, *present = session.run(
            None, feeds | {"last": [key.shape[2]], "total": [key.shape[2] + 1]}
        )
        return (pytest.approx(mean[0, 0, 0]), *present)

    return run


def steps(step, count):
    results = [(None, cache_of(), cache_of())]
    for token in range(1, count + 1):
        results.append(step(results[-1], token))
    return results


def test_each_step_adds_to_the_same_memory(step):
    results = steps(step, 300)
    assert results[-1][0] == 150.5
    values = [np.asarray(value) for _, _, value in results]
    assert len({value.ctypes.data for value in values}) < 12
    for count in 1, 2, 77, 300:
        np.testing.assert_array_equal(results[count][2], cache_of(*range(1, count + 1)))


def _assign(cache):
    cache[:, :, 0] = 11


def _assign_to_a_view(cache):
    cache.reshape(2, -1)[0, :FEATURES] = 11


def _add_in_place(cache):
    cache += cache_of(10, 0, 0)


def _copy_into(cache):
    np.copyto(cache, cache_of(11, 2, 3))


@pytest.mark.parametrize("change", [_assign, _assign_to_a_view, _add_in_place, _copy_into])
def test_it_can_be_changed(step, change):
    *_, third, fourth = steps(step, 4)
    change(third[2])
    assert step(third, 4)[0] == 5
    np.testing.assert_array_equal(step(fourth, 5)[2], cache_of(1, 2, 3, 4, 5))


def test_it_can_be_fed_twice(step):
    third = steps(step, 3)[-1]
    one, other = step(third, 6), step(third, 10)
    assert (one[0], other[0], step(one, 3)[0]) == (3, 4, 3)
    np.testing.assert_array_equal(one[1], cache_of(1, 2, 3, 6))
    np.testing.assert_array_equal(other[1], cache_of(1, 2, 3, 10))


@pytest.mark.parametrize(
    "passed", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), np.asarray, lambda x: x[[0]]]
)
def test_it_is_an_array_to_other_code(step, passed):
    _, key, value = steps(step, 3)[-1]
    assert isinstance(key, np.ndarray)
    assert step((None, passed(key), passed(value)), 6)[0] == 3
