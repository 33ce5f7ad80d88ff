"""The part of a recipe that turns a picture into depth, and its file."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from zoo.core.camera import Camera
from zoo.core.data.lens import Lens
from zoo.core.data.pictures import Size, resize_map, resize_picture
from zoo.core.errors import Problem, RecipeError, UnreadableFile, ZooError, user_path
from zoo.core.graph.paths import Ref, as_list
from zoo.core.graph.plan import Plan, Planner
from zoo.core.graph.step import Step, build_module
from zoo.core.hardware import convolutions
from zoo.core.interfaces import Setup
from zoo.core.predicting.given import AnyCamera, AnyPicture, Cameras, as_picture
from zoo.core.recipe.files import as_tree
from zoo.core.recipe.resolved import use_entry
from zoo.core.recipe.sections import RecipeChecker
from zoo.core.recipe.spec import NetSpec, Origin, StreamSpec
from zoo.core.registry import Registry
from zoo.core.tensor_file import read_state, write_state

MODEL_FILE, KIND, FORMAT = "model.safetensors", "zoo model", 1
_STORED = ("predict", "unit", "size", "camera", "focal_scaling", "nets", "inputs", "weights")
METRES, RELATIVE = "metres", "relative"
PICTURE = "a picture"  # the one stream of a prediction; no recipe can use this name


def plan_prediction(
    nets: Mapping[str, NetSpec],
    path: str,
    origin: Origin,
    problems: list[Problem],
    failed: Iterable[str] = (),
) -> tuple[Plan, Ref] | None:
    planner = Planner({PICTURE: StreamSpec(origin, [], batch=2)}, nets, failed=failed)
    with planner.collecting(origin, "predict"):
        ref = planner.require(f"{PICTURE}.{path}")
        if ref.net is None or planner.plan().needs[PICTURE].fields != {"image"}:
            raise ZooError("must be a net's output that depends on the image alone, such as decoder.depth")
        return planner.plan(), ref
    problems += planner.problems
    return None


class Predictor(nn.Module):
    """Metric depth from pictures, in fp32.

    The metres hold for `camera`, the one that the training labels were seen through. Through a lens of
    twice the focal length the same picture shows things twice as far away, so given another camera,
    depth is multiplied by the ratio of the focal lengths, sqrt(fx fy), both taken at the model's size.

    A model that is not `metric` gives depth up to one unknown scale.
    """

    def __init__(
        self,
        path: str,
        specs: Mapping[str, NetSpec],
        nets: Mapping[str, nn.Module],
        setups: Mapping[str, Setup],
        camera: Camera | None,
        focal_scaling: bool,
        device: torch.device,
        *,
        metric: bool = True,
    ) -> None:
        super().__init__()
        problems: list[Problem] = []
        planned = plan_prediction(specs, path, Origin(as_tree({}), ""), problems)
        if planned is None:
            raise RecipeError(problems)
        plan, self.ref = planned
        self.path, self.setups, self.camera, self.focal_scaling = path, setups, camera, focal_scaling
        self.size, self.metric = setups[plan.nets[0]].size, metric
        self.step = Step(plan, specs, nets).to(device)

    @property
    def unit(self) -> str:
        return METRES if self.metric else RELATIVE

    @property
    def device(self) -> torch.device:
        return self.step.progress.device

    @property
    def decoder(self) -> nn.Module:
        """The net that gives the depth."""
        return self.step.nets[self.ref.net or ""]

    def forward(self, frames: Tensor) -> Tensor:
        """`[B, H, W, 3]` uint8 at the model's size to `[B, 1, H, W]` metres for the training camera."""
        with convolutions(tf32=False, tuned=False):
            values = self.step.run({PICTURE: {"frames": frames.to(self.device)[None]}})
        return as_list(values.get(self.ref, "depth"))[0].float()

    def __call__(self, picture: AnyPicture, camera: AnyCamera = None, *, fov: float | None = None) -> Any:
        """As `predict`. A batch that is ready for the nets goes straight to `forward`, with gradients."""
        ready = isinstance(picture, Tensor) and (picture.dtype, *picture.shape[1:]) == (
            torch.uint8,
            *self.size,
            3,
        )
        if ready and camera is None and fov is None:
            return super().__call__(picture)
        return self.predict(picture, camera, fov=fov)

    @property
    def follows_focal_length(self) -> bool:
        return self.camera is not None and self.focal_scaling

    def scale_for(self, camera: Camera | None) -> float:
        if camera is None or self.camera is None or not self.focal_scaling:
            return 1.0
        return camera.resized(*self.size[::-1]).focal / self.camera.focal

    def fit(self, picture: np.ndarray, lens: Lens | None) -> np.ndarray:
        """A picture as the nets take it: undistorted, and at their size."""
        return resize_picture(lens.undistort(picture) if lens else picture, self.size)

    @torch.no_grad()
    def predict(self, picture: AnyPicture, camera: AnyCamera = None, *, fov: float | None = None) -> Any:
        """Float32 depth `[H, W]` at the picture's size: a tensor for a tensor, and otherwise an array.

        `picture` is a path, a Pillow image, or an RGB array or tensor: `[H, W, 3]`, `[3, H, W]` or grey, in
        uint8, uint16 or floats of 0..1. A batch of them gives `[B, 1, H, W]`. `camera` is a `Camera` or a
        camera file, and `fov` is in horizontal degrees. Without either, a path takes the camera file
        beside or above it.
        """
        batched = isinstance(picture, np.ndarray | Tensor) and picture.ndim == 4 and len(picture) > 0
        pictures = [*map(as_picture, picture)] if batched else [as_picture(picture)]  # type: ignore[arg-type]
        size = pictures[0].shape[0], pictures[0].shape[1]
        file = user_path(os.fspath(picture)) if isinstance(picture, str | os.PathLike) else None
        lens = Cameras(camera, fov).of(size, file)
        frames = torch.from_numpy(np.stack([self.fit(one, lens) for one in pictures]))
        depths = (self(frames)[:, 0] * self.scale_for(lens.camera if lens else None)).cpu().numpy()
        restored = [restore(depth, size, lens) for depth in depths]
        result = np.stack(restored)[:, None] if batched else restored[0]
        return torch.from_numpy(result).to(picture.device) if isinstance(picture, Tensor) else result

    def save(self, file: Path) -> None:
        names = self.step.plan.nets
        state = {
            "predict": self.path,
            "unit": self.unit,
            "size": self.size,
            "camera": self.camera and dataclasses.asdict(self.camera),
            "focal_scaling": self.focal_scaling,
            "nets": {name: use_entry(self.step.net_specs[name].use) for name in names},
            "inputs": {name: dict(self.setups[name].inputs) for name in names},
            "weights": {name: self.step.nets[name].state_dict() for name in names},
        }
        write_state(file, KIND, FORMAT, state)


def restore(values: np.ndarray, size: Size, lens: Lens | None, unseen: float = 0.0) -> np.ndarray:
    """A map from the nets, on a picture's own pixels. Undistorting crops a rim, which gets `unseen`."""
    resized = resize_map(values, size)
    return lens.distort(resized, unseen) if lens else resized


def load_predictor(model: Path, registry: Registry, device: torch.device) -> Predictor:
    """Only registered nets are built: a model file never names code to import."""
    file = model / MODEL_FILE if model.is_dir() else model
    if not file.is_file():
        raise ZooError(f"there is no model at {file}. MODEL is a finished run's folder or its {MODEL_FILE}.")
    state = read_state(file, KIND, FORMAT)
    if lacking := [key for key in _STORED if key not in state]:
        raise UnreadableFile(f"the {KIND} {file}", f"it lacks {', '.join(lacking)}")
    checker = RecipeChecker(registry)
    specs = checker.nets(Origin(as_tree({"nets": state["nets"]}), ""))
    if checker.problems:
        reasons = "\n".join(f"{problem.key}: {problem.message}" for problem in checker.problems)
        raise ZooError(
            f"cannot build {file}. Install its nets' plugins, or name them with --plugin.\n{reasons}"
        )
    nets, setups = {}, {}
    for name, spec in specs.items():
        inputs = {key: [tuple(shape) for shape in shapes] for key, shapes in state["inputs"][name].items()}
        setups[name] = Setup(tuple(state["size"]), inputs)
        with _WithoutRandomWeights():
            nets[name] = build_module(spec.use, setups[name])
        load_weights(nets[name], state["weights"][name], f"{name} in {file}")
        place(nets[name], device)
    camera = state["camera"] and Camera(**state["camera"])
    metric = state["unit"] == METRES
    return Predictor(
        state["predict"], specs, nets, setups, camera, state["focal_scaling"], device, metric=metric
    ).eval()


class _WithoutRandomWeights(TorchFunctionMode):
    """Parameters that are about to be loaded start at zero, as drawing them is most of a net's building.

    The meta device would also skip the buffers that a net computes and does not save.
    """

    DRAWS = frozenset({"uniform_", "normal_", "kaiming_uniform_"})
    SHAPES = frozenset({"erfinv_", "mul_", "add_", "clamp_"})  # what turns a uniform draw into a normal one

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        filled = args[0] if args else kwargs.get("tensor")
        name = getattr(function, "__name__", "")
        if not isinstance(filled, nn.Parameter) or name not in self.DRAWS | self.SHAPES:
            return function(*args, **kwargs)
        if name in self.DRAWS and not filled.is_meta:
            filled.detach().zero_()
        return filled


def load_weights(module: nn.Module, weights: Mapping[str, Tensor], what: str) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise ZooError(f"the weights of {what} do not fit: {' '.join(str(error).split())[:300]}") from error


def place(
    module: nn.Module, device: torch.device, layout: torch.memory_format = torch.channels_last
) -> nn.Module:
    """On the device, in this layout. `Module.to` would refuse a module that also has 5-D weights."""
    module.to(device)
    for parameter in module.parameters():
        if not nn.parameter.is_lazy(parameter) and parameter.dim() == 4:
            parameter.data = parameter.data.to(memory_format=layout)
    return module
