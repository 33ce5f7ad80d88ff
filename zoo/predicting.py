"""Using a trained model. Nothing here imports the training code, so that predicting starts quickly."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, user_path
from zoo.core.hardware import choose_device
from zoo.core.predicting.destination import Outputs
from zoo.core.predicting.files import FilePredictor, Predicted
from zoo.core.predicting.given import AnyCamera, Cameras
from zoo.core.predicting.sources import find_sources
from zoo.core.scoring.predictor import Predictor, load_predictor

PathLike = str | Path


def load(model: PathLike, *, device: str = "auto", plugins: Iterable[PathLike] = ()) -> Predictor:
    """The predictor in a run folder or a model file. `plugins` are files that define its nets."""
    return load_predictor(user_path(model), Plugins(map(user_path, plugins)).registry, choose_device(device))


def predict(
    model: PathLike,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    camera: AnyCamera = None,
    fov: float | None = None,
    npy: bool = True,
    preview: bool = True,
    png: bool = False,
    ply: bool = False,
    uncertainty: bool = False,
    png_scale: float = Outputs.png_scale,
    colour_range: tuple[float, float] | None = None,
    batch: int | None = None,
    device: str = "auto",
    plugins: Iterable[PathLike] = (),
    listeners: Iterable[object] = (),
) -> Predicted:
    """Write depth for each picture and video frame in these files and folders.

    Without `camera` or `fov`, a camera.yaml beside or above a file is used, or else the training camera.
    Point clouds (`ply`) need a camera. A 16-bit `png` holds depth times `png_scale`.
    """
    cameras = Cameras(camera, fov)
    outputs = Outputs(npy, png, ply, preview, uncertainty, png_scale, colour_range)
    given = [inputs] if isinstance(inputs, str | Path) else inputs
    sources, failed = find_sources([user_path(path) for path in given])
    loaded = Plugins(map(user_path, plugins))
    for listener in listeners:
        loaded.listen(listener)
    predictor = load_predictor(user_path(model), loaded.registry, choose_device(device))
    result = FilePredictor(predictor, loaded, cameras, outputs, user_path(out), batch).run(sources)
    result.failed[:0] = failed
    return result


def export(
    model: PathLike,
    out: PathLike,
    *,
    camera: AnyCamera = None,
    fov: float | None = None,
    plugins: Iterable[PathLike] = (),
) -> dict[str, Any]:
    """Write one ONNX file that takes a uint8 `[H, W, 3]` picture of any size and gives `[H, W]` depth.

    `camera` or `fov` is built in. Returns the file, its unit, and its `parity` with PyTorch.
    """
    try:
        from zoo.core.predicting.export import export_onnx
    except ModuleNotFoundError as error:
        raise ZooError(f"exporting needs {error.name}. Run: pip install 'depth-zoo[onnx]'") from error
    cameras = Cameras(camera, fov)
    return export_onnx(load(model, device="cpu", plugins=plugins), user_path(out), cameras)
