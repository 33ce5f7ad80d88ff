"""Whether an exported file gives its model's depth.

The two resizers round a few pixels to different levels, and how much of that reaches the depth depends on
the model. So the resizers are compared with each other, and all that follows them on identical frames.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

from zoo.core.camera import Camera
from zoo.core.data.pictures import Size, resize_picture
from zoo.core.errors import ZooError, describe
from zoo.core.predicting.given import Cameras
from zoo.core.predicting.onnx_graphs import OPSET, fitting_graph
from zoo.core.scoring.predictor import Predictor, restore

MEAN_LEVELS, WORST_LEVELS = 0.05, 2  # of 255
MEAN_TOLERANCE, WORST_TOLERANCE = 1e-4, 5e-3  # relative to the depth


@torch.no_grad()
def check_parity(predictor: Predictor, file: Path, cameras: Cameras, only: Camera | None) -> dict[str, float]:
    """Returns the errors from picture to depth, rounding included. `only` is a calibration's own shape."""
    rows, columns = predictor.size
    # Enlarged, shrunk, and shrunk far more in one direction.
    sizes = [(only.height, only.width)] if only else [(53, 37), (375, 1242), (6 * rows + 1, columns + 7)]
    pictures = [trial_picture(size) for size in sizes]
    try:
        depths, frames = _run(file, pictures), resized_by_graph(pictures, predictor.size)
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise ZooError(
            f"onnxruntime cannot run this model, so it was not written: {describe(error)}"
        ) from error
    levels, given_frames, overall = [], [], []
    for size, picture, depth, frame in zip(sizes, pictures, depths, frames, strict=True):
        lens = cameras.of(size, None)
        own = predictor(torch.from_numpy(frame)).cpu() * predictor.scale_for(lens.camera if lens else None)
        levels.append(frame.astype(int) - predictor.fit(picture, lens))
        given_frames.append(depth / restore(own[0, 0].numpy(), size, lens) - 1)
        overall.append(depth / predictor.predict(picture, cameras.camera, fov=cameras.fov) - 1)
    mean, worst = _mean_and_worst(levels)
    if mean > MEAN_LEVELS or worst > WORST_LEVELS:
        raise ZooError(
            f"onnxruntime {onnxruntime.__version__} resizes pictures differently, by {mean:.2g} levels on "
            f"average and {worst:g} at worst, so the model was not written"
        )
    mean, worst = _mean_and_worst(given_frames)
    if not (mean <= MEAN_TOLERANCE and worst <= WORST_TOLERANCE):
        raise ZooError(
            f"the exported model's depth differs from PyTorch's by {mean:.2%} on average and {worst:.2%} at "
            "worst, so it was not written. Does one of its nets depend on chance or on its input's values?"
        )
    return dict(zip(("mean_relative_error", "max_relative_error"), _mean_and_worst(overall), strict=True))


def resized_by_graph(pictures: list[np.ndarray], size: Size) -> list[np.ndarray]:
    """`[1, H, W, 3]` each, as the nets of an exported file get them."""
    model = onnx.helper.make_model_gen_version(
        fitting_graph(size), opset_imports=[onnx.helper.make_opsetid("", OPSET)]
    )
    return _run(model.SerializeToString(), pictures)


def _run(model: Path | bytes, pictures: list[np.ndarray]) -> list[np.ndarray]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return [session.run(None, {"image": picture})[0] for picture in pictures]


def _mean_and_worst(errors: list[np.ndarray]) -> tuple[float, float]:
    """Each for the picture where it is largest. NaN carries through."""
    mean, worst = np.max([(np.abs(error).mean(), np.abs(error).max()) for error in errors], 0)
    return float(mean), float(worst)


def trial_picture(size: Size) -> np.ndarray:
    """Smooth colours, fine grain and a sharp edge off the centre, which show up a different resizer."""
    random = np.random.default_rng(0)
    picture = resize_picture(random.integers(0, 224, (5, 7, 3), np.uint8), size)
    picture = picture.clip(0, 223) + random.integers(0, 32, picture.shape, np.uint8)
    picture[size[0] // 3 :, : size[1] // 4] = 0
    picture[size[0] // 3 :, size[1] // 4 : size[1] // 2] = 255
    return picture
