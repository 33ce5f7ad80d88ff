"""Any model of the timm library as a backbone."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

import zoo
from zoo.core.errors import describe, unknown
from zoo.plugins._layers import Size, at_stride, resize
from zoo.plugins._ranges import require_positive

TOKEN_STRIDE = 16
TOKEN_MAPS = 4


class Timm(nn.Module):
    """Any CNN or vision transformer from timm, with its pretrained weights.

    `model` is a timm name, such as `resnet18.tv_in1k`, `convnext_tiny.fb_in22k_ft_in1k` or
    `vit_small_patch14_dinov2.lvd142m`. Weights come from the Hugging Face hub, or from a local `weights`
    file in timm's layout; `pretrained: false` with no file starts at random.

    Takes `[B, 3, H, W]` in 0..1 and applies the model's own normalisation. `features` holds one map for each
    stage. A plain ViT gives four evenly spaced blocks, layer-normalised and resampled to stride 16, or
    with `resample: false` left on the grid of its patches.
    Transformers see the image resized to the nearest whole number of patches. For the few other models that
    cannot take every size, such as HRNet, set `size_multiple: 32`.

    `trainable` lists the only layers to train, such as `[layer4]` or `[model.blocks.11]`; `*` is a wildcard.
    """

    mean: Tensor
    std: Tensor
    frames = 1  # pictures stacked along the channels

    def __init__(
        self,
        setup: zoo.Setup,
        model: str = "resnet18.tv_in1k",
        pretrained: bool = True,
        weights: Path | None = None,
        size_multiple: int = 1,
        trainable: list[str] | None = None,
        resample: bool = True,
    ) -> None:
        super().__init__()
        require_positive(size_multiple=size_multiple)
        _check_name(model)
        self.model, self.pretrained, self.weights = model, pretrained, weights
        self.arguments: dict[str, Any] = {"in_chans": 3 * self.frames}
        with torch.device("meta"):
            sketch = self._create()
        config, strides = sketch.pretrained_cfg, sketch.feature_info.reduction()

        self.size = _nearest_multiple(setup.size, size_multiple)
        self.token_grid = at_stride(setup.size, TOKEN_STRIDE) if len(set(strides)) == 1 else None
        if config.get("fixed_input_size"):
            self.size = self.arguments["img_size"] = _nearest_multiple(self.size, strides[-1])
        if self.token_grid:
            if not resample:
                self.token_grid = self.size[0] // strides[-1], self.size[1] // strides[-1]
            blocks = len(sketch.feature_info.info)
            taps = {(blocks * part - 1) // TOKEN_MAPS for part in range(1, TOKEN_MAPS + 1)}
            self.arguments["out_indices"] = tuple(sorted(taps))

        self.body = self._create()
        if trainable is not None:
            _train_only(self.body, trainable)
        self.channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        for name in ("mean", "std"):
            self.register_buffer(
                name, torch.tensor(config[name] * self.frames)[:, None, None], persistent=False
            )

    def forward(self, image: Tensor) -> zoo.Features:
        maps = self.body((resize(image, self.size) - self.mean) / self.std)
        if self.channels_last:
            maps = [x.movedim(-1, 1) for x in maps]
        if self.token_grid:
            maps = [resize(_normalised(x), self.token_grid) for x in maps]
        return {"features": list(maps)}

    def load_pretrained(self) -> None:
        if not self.pretrained and self.weights is None:
            return
        try:
            self.body.load_state_dict(self._pretrained_state())
        except Exception as error:  # the hub, the file readers and timm share no narrower class
            raise zoo.ZooError(
                f"cannot load the weights of {self.model} from {self.weights or 'the Hugging Face hub'}: "
                f"{describe(error)}\n    Connect to the hub once (the weights are then cached), or set this "
                "net's `weights:` to a copy of the model's model.safetensors, or start at random with "
                "`pretrained: false` and no `weights:`."
            ) from error

    def _pretrained_state(self) -> dict[str, Tensor]:
        """Have timm load a twin, as it knows how to rename old keys and resample position embeddings."""
        from timm.models import load_state_dict

        overlay = {}
        if self.weights is not None:
            overlay["state_dict"] = load_state_dict(str(self.weights), weights_only=True)
            if not overlay["state_dict"]:
                raise zoo.ZooError("the file holds no weights")
        blank = self._twin()
        loaded = self._twin(pretrained=True, pretrained_cfg_overlay=overlay).state_dict()
        # timm passes over missing keys in silence. They show as random values that did not change.
        for name, initial in blank.named_parameters():
            if initial.ndim > 1 and initial.min() < initial.max() and torch.equal(initial, loaded[name]):
                raise zoo.ZooError(f'they lack "{name}", so they belong to another model')
        return loaded

    def _twin(self, **arguments: Any) -> nn.Module:
        """A new body with the same random start every time, drawn apart from the run's own numbers."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0x7131)
            return self._create(**arguments)

    def _create(self, **arguments: Any) -> Any:
        import timm

        return timm.create_model(self.model, features_only=True, **self.arguments, **arguments)


def _check_name(model: str) -> None:
    import timm

    architecture, _, tag = model.partition(".")
    if not timm.is_model(architecture):
        known = timm.list_models()
    elif tag and model not in (tagged := timm.list_models(f"{architecture}.*", include_tags=True)):
        known = tagged or [architecture]
    else:
        return
    # With no near miss, `unknown` would list over a thousand names.
    message = unknown("timm model", model if timm.is_model(architecture) else architecture, known)
    raise zoo.ZooError(message if len(message) < 400 else f'no timm model "{model}". See timm.list_models().')


def _train_only(body: nn.Module, patterns: list[str]) -> None:
    layers = {name: layer for name, layer in body.named_modules() if list(layer.parameters())}
    body.requires_grad_(False)
    for pattern in patterns:
        if not (chosen := [name for name in layers if fnmatchcase(name, pattern)]):
            raise zoo.ZooError(
                unknown("layer", pattern, [n for n in layers if 0 < len(n.split(".")) < 4][1:])
            )
        for name in chosen:
            layers[name].requires_grad_(True)


def _nearest_multiple(size: Size, step: int) -> Size:
    return step * max(1, round(size[0] / step)), step * max(1, round(size[1] / step))


def _normalised(tokens: Tensor) -> Tensor:
    """A ViT's residual stream grows with depth, and a few of its tokens are huge."""
    return layer_norm(tokens.movedim(1, -1), tokens.shape[1:2]).movedim(-1, 1)


@zoo.hookimpl
def zoo_register(registry: zoo.Registry) -> None:
    registry.backbone(Timm)
