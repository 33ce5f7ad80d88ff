"""What an exported model does before and after its nets, in ONNX's own text form.

PyTorch's exporter cannot express the resizing of bytes, with which the nets were trained.
"""

import onnx
import onnx.parser

from zoo.core.data.pictures import Size

OPSET = 18  # the first whose Resize has antialiasing

# As `resize_picture`: a bicubic pass along each axis, each rounded to bytes.
_FIT = """
fit (uint8[height, width, 3] image) => (uint8[1, {rows}, {columns}, 3] frames, int64[2] size)
<
    int64[1] first = {{0}}, int64[1] rows = {{{rows}}}, int64[1] columns = {{{columns}}},
    int64[2] planes = {{1, 3}}, int64[4] shape = {{1, {rows}, {columns}, 3}},
    float half = {{0.5}}, float black = {{0}}, float white = {{255}}
>
{{
    size = Shape <end = 2> (image)
    all_rows = Shape <end = 1> (image)
    planar = Transpose <perm = [2, 0, 1]> (image)
    values = Cast <to = 1> (planar)
    batch = Unsqueeze(values, first)
    across = Concat <axis = 0> (planes, all_rows, columns)
    narrow = Resize <{bicubic}> (batch, "", "", across)
    narrow_clipped = Clip(narrow, black, white)
    narrow_raised = Add(narrow_clipped, half)
    narrow_rounded = Floor(narrow_raised)
    down = Concat <axis = 0> (planes, rows, columns)
    small = Resize <{bicubic}> (narrow_rounded, "", "", down)
    clipped = Clip(small, black, white)
    raised = Add(clipped, half)
    rounded = Floor(raised)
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
    return onnx.parser.parse_graph(_FIT.format(rows=size[0], columns=size[1], bicubic=_BICUBIC))


def restoring_graph(size: Size, scale: float, *, by_shape: bool) -> onnx.GraphProto:
    """From `fitted_depth` to `depth` at `image_size`, times the camera's `scale`."""
    text = _RESTORE.format(rows=size[0], columns=size[1], scale=scale, power=0.5 if by_shape else 0.0)
    return onnx.parser.parse_graph(text)
