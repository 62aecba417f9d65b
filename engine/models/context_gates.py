"""Spare CAM++ a fifth of its work, with no change to its output but rounding.

Each of its 52 layers has a gate that depends on the mean of the clip and of a segment of 100 frames. As
exported, it copies those means to every frame, and computes the same gate for each. We compute it once for
a segment, and copy the result.
"""

from collections.abc import Mapping
from pathlib import Path

import onnx
from onnx import GraphProto, NodeProto, helper, parser

# From a gate back to the frames that it pools, as PyTorch exports it.
_GATE = ("Sigmoid", "Conv", "Relu", "Conv", "Add", "Slice", "Reshape", "Expand", "Unsqueeze", "AveragePool")
_SEGMENT = 100
_POOLING = {"ceil_mode": 1, "kernel_shape": [_SEGMENT], "pads": [0, 0], "strides": [_SEGMENT]}

# `frames @ to_means` is the clip's mean plus each segment's, and `gates @ to_frames` copies gates to frames.
_MATRICES = """
matrices () => () {{
    zero = Constant <value_int = 0> ()
    one = Constant <value_int = 1> ()
    two = Constant <value_int = 2> ()
    length = Constant <value_int = {segment}> ()
    last_axis = Constant <value_ints = [-1]> ()
    shape = Shape ("{frames}")
    n_frames = Gather (shape, two)
    times = Range (zero, n_frames, one)
    segments_of_frames = Div (times, length)
    starts = Range (zero, n_frames, length)
    segments = Div (starts, length)
    column = Unsqueeze (segments, last_axis)
    belongs = Equal (column, segments_of_frames)
    to_frames = Cast <to = 1> (belongs)
    members = Transpose (to_frames)
    sizes = ReduceSum <keepdims = 0> (to_frames, last_axis)
    total = ReduceSum <keepdims = 0> (sizes)
    segment_shares = Div (members, sizes)
    clip_share = Reciprocal (total)
    to_means = Add (segment_shares, clip_share)
}}
"""


def with_gates_by_segment(path: Path | str) -> bytes:
    """The ONNX file with its gates rewritten. Any other network comes back as it is."""
    model = onnx.load(path, format="protobuf")
    makers = {output: node for node in model.graph.node for output in node.output}
    if gates := [chain for node in model.graph.node if (chain := _gate_ending_in(node, makers))]:
        _rewrite(model.graph, gates)
        _drop_unused(model.graph)
    return model.SerializeToString()


def _gate_ending_in(last: NodeProto, makers: Mapping[str, NodeProto]) -> list[NodeProto]:
    """Its nodes in the order of `_GATE`, or none unless it is exactly such a gate."""
    chain, node = [], last
    for op_type in _GATE:
        if node.op_type != op_type:
            return []
        chain.append(node)
        node = makers.get(node.input[1 if op_type == "Add" else 0], NodeProto())
    _, outer, _, inner, add, *_, unsqueeze, pool = chain
    mean = makers.get(add.input[0], NodeProto())
    is_gate = (
        (mean.op_type, mean.input[:1]) == ("ReduceMean", pool.input[:1])
        and _has(pool, _POOLING)
        and all(_has(conv, {"kernel_shape": [1]}) for conv in (outer, inner))
        and len(unsqueeze.input) == 2  # as from opset 13 on, which `_MATRICES` needs
    )
    return chain if is_gate else []


def _has(node: NodeProto, attributes: Mapping[str, object]) -> bool:
    return (
        attributes.items() <= {each.name: helper.get_attribute_value(each) for each in node.attribute}.items()
    )


def _rewrite(graph: GraphProto, gates: list[list[NodeProto]]) -> None:
    """Every layer has as many frames as the first, so all share its two matrices."""
    added = list(parser.parse_graph(_MATRICES.format(frames=gates[0][-1].input[0], segment=_SEGMENT)).node)
    for sigmoid, _, _, _, add, *_, pool in gates:
        add.CopyFrom(helper.make_node("MatMul", [pool.input[0], "to_means"], add.output))
        by_frame = sigmoid.output[0]
        sigmoid.output[0] = f"{by_frame} by segment"
        added.append(helper.make_node("MatMul", [sigmoid.output[0], "to_frames"], [by_frame]))
    graph.node.extend(added)


def _drop_unused(graph: GraphProto) -> None:
    makers = {output: node for node in graph.node for output in node.output}
    used, pending = set(), [output.name for output in graph.output]
    while pending:
        if (name := pending.pop()) not in used:
            used.add(name)
            pending += makers[name].input if name in makers else []
    for index in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[index].output):
            del graph.node[index]
