"""Using a trained model. Nothing here imports the training code, so that predicting starts quickly."""

from collections.abc import Iterable
from pathlib import Path

import torch

from zoo.core.discovery import Plugins
from zoo.core.errors import ZooError, user_path
from zoo.core.hardware import choose_device
from zoo.core.scoring.files import FilePredictor, Predicted, find_pictures
from zoo.core.scoring.predictor import Predictor, load_predictor

PathLike = str | Path
UNCERTAINTY_METRIC = "gradient_uncertainty"


def load(model: PathLike, *, device: str = "auto", plugins: Iterable[PathLike] = ()) -> Predictor:
    """The predictor in a run folder or a model file. `plugins` are files that define its nets."""
    return load_predictor(user_path(model), Plugins(map(user_path, plugins)).registry, choose_device(device))


def predict(
    model: PathLike,
    inputs: Iterable[PathLike],
    out: PathLike,
    *,
    camera: PathLike | None = None,
    fov: float | None = None,
    uncertainty: bool = False,
    device: str = "auto",
    plugins: Iterable[PathLike] = (),
    listeners: Iterable[object] = (),
) -> Predicted:
    """Write float32 metres and a preview for each picture in these files and folders.

    Without `camera` or `fov`, a camera.yaml beside or above a picture is used, or else the training camera.
    """
    if camera is not None and fov is not None:
        raise ZooError("give either --camera or --fov, not both")
    pictures = find_pictures([user_path(given) for given in inputs])
    loaded = Plugins(map(user_path, plugins))
    for listener in listeners:
        loaded.listen(listener)
    predictor = load_predictor(user_path(model), loaded.registry, choose_device(device))
    if (camera or fov) and not (predictor.camera and predictor.focal_scaling):
        loaded.notice("This model does not rescale depth by the focal length, so the camera changes nothing.")
    scorer = loaded.registry.find(UNCERTAINTY_METRIC, "metric").build({}) if uncertainty else None
    with torch.no_grad():
        return FilePredictor(predictor, loaded, user_path(camera) if camera else None, fov, scorer).run(
            pictures, user_path(out)
        )
