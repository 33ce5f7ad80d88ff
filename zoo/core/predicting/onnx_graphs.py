"""What an exported model does before and after its nets, in ONNX's own text form.

PyTorch's exporter cannot express Pillow's resizing, with which the nets were trained.
"""

import onnx
import onnx.parser

from zoo.core.data.pictures import REDUCING_GAP, Size

OPSET = 18  # the first whose Resize has antialiasing

# `resize_picture`, step for step: the mean of whole blocks where the picture is large, then a bicubic
# pass along each axis, each rounded to bytes. A scale is nudged up so that a side is never rounded down.
_FIT = """
fit (uint8[height, width, 3] image) => (uint8[1, {rows}, {columns}, 3] frames, int64[2] size)
<
    int64[2] fitted = {{{rows}, {columns}}}, int64[2] gaps = {{{row_gap}, {column_gap}}},
    int64[4] shape = {{1, {rows}, {columns}, 3}}, int64[2] zeros = {{0, 0}}, int64[2] ones = {{1, 1}},
    int64[2] sides = {{2, 3}}, int64[2] blockwise = {{2, 4}}, int64[1] first = {{0}}, int64[1] three = {{3}},
    int64[1] one = {{1}}, int64[2] plane = {{0, 1}}, float[2] unscaled = {{1, 1}}, float[1] same = {{1}},
    float half = {{0.5}}, float black = {{0}}, float white = {{255}}, float nudge = {{1.0000002}}
>
{{
    size = Shape <end = 2> (image)
    whole = Div(size, gaps)
    block = Max(whole, ones)
    negated = Neg(size)
    spare = Mod(negated, block)
    padded_size = Add(size, spare)
    blocks = Div(padded_size, block)
    pads = Concat <axis = 0> (zeros, spare)
    padded = Pad(image, pads, "", plane)
    planar = Transpose <perm = [2, 0, 1]> (padded)
    blocks_y, blocks_x = Split <num_outputs = 2> (blocks)
    block_y, block_x = Split <num_outputs = 2> (block)
    split_shape = Concat <axis = 0> (three, blocks_y, block_y, blocks_x, block_x)
    split = Reshape(planar, split_shape)
    values = Cast <to = 1> (split)
    sums = ReduceSum <keepdims = 0> (values, blockwise)
    inside = Expand(same, size)
    present = Pad(inside, pads)
    count_shape = Concat <axis = 0> (one, blocks_y, block_y, blocks_x, block_x)
    split_present = Reshape(present, count_shape)
    counts = ReduceSum <keepdims = 0> (split_present, blockwise)
    means = Div(sums, counts)
    raised = Add(means, half)
    reduced = Floor(raised)
    batch = Unsqueeze(reduced, first)

    covered = Mul(fitted, block)
    covered_float = Cast <to = 1> (covered)
    size_float = Cast <to = 1> (size)
    exact = Div(covered_float, size_float)
    scales = Mul(exact, nudge)
    scale_y, scale_x = Split <num_outputs = 2> (scales)
    across = Concat <axis = 0> (unscaled, same, scale_x)
    down = Concat <axis = 0> (unscaled, scale_y, same)
    narrow = Resize <{bicubic}> (batch, "", across)
    narrow_clipped = Clip(narrow, black, white)
    narrow_raised = Add(narrow_clipped, half)
    narrow_rounded = Floor(narrow_raised)
    small = Resize <{bicubic}> (narrow_rounded, "", down)
    cut = Slice(small, zeros, fitted, sides)
    clipped = Clip(cut, black, white)
    small_raised = Add(clipped, half)
    rounded = Floor(small_raised)
    pixels = Cast <to = 2> (rounded)
    interleaved = Transpose <perm = [0, 2, 3, 1]> (pixels)
    frames = Reshape(interleaved, shape)
}}
"""
_BICUBIC = 'mode = "cubic", cubic_coeff_a = -0.5, antialias = 1, exclude_outside = 1'

# With only a field of view, pixels are square in the picture, so the focal length at the model's size
# follows the picture's shape: the power is a half. With calibrated intrinsics or none, it is zero.
_RESTORE = """
restore (float[1, 1, {rows}, {columns}] fitted_depth, int64[2] image_size) => (float[height, width] depth)
<
    float scale = {{{scale:.9f}}}, float power = {{{power}}},
    int64[2] lead = {{1, 1}}, int64[2] leading = {{0, 1}}
>
{{
    lengths = Cast <to = 1> (image_size)
    tall, wide = Split <num_outputs = 2> (lengths)
    aspect = Div(wide, tall)
    stretch = Pow(aspect, power)
    factor = Mul(scale, stretch)
    scaled = Mul(fitted_depth, factor)
    sizes = Concat <axis = 0> (lead, image_size)
    enlarged = Resize <mode = "linear"> (scaled, "", "", sizes)
    depth = Squeeze(enlarged, leading)
}}
"""


def fitting_graph(size: Size) -> onnx.GraphProto:
    """From `image` to `frames` at the model's size, and the image's own `size`."""
    rows, columns = size
    gaps = {"row_gap": rows * REDUCING_GAP, "column_gap": columns * REDUCING_GAP}
    return onnx.parser.parse_graph(_FIT.format(rows=rows, columns=columns, bicubic=_BICUBIC, **gaps))


def restoring_graph(size: Size, scale: float, *, by_shape: bool) -> onnx.GraphProto:
    """From `fitted_depth` to `depth` at `image_size`, times the camera's `scale`."""
    text = _RESTORE.format(rows=size[0], columns=size[1], scale=scale, power=0.5 if by_shape else 0.0)
    return onnx.parser.parse_graph(text)
