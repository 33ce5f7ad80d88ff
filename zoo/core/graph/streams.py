"""Streams during a step: made from loaded frames or from one another, and read by field."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from zoo.core.batch import Batch
from zoo.core.graph.plan import Need
from zoo.core.recipe.spec import StreamSpec

# One data stream as the feed delivers it: `frames` [F, B, H, W, 3] uint8 and, where asked for,
# `depth` [B, H, W] fp16 with the scalar `far`, `intrinsics` [B, 3, 3] and `motion` [F, B, 4, 4].
# `depth_factor` [B] brings the labels of several lenses to the model's own.
Loaded = Mapping[str, Tensor]


@dataclass(frozen=True)
class Stream:
    batch: Batch  # copies and neighbours are folded into its sample axis
    lead: tuple[int, ...]  # (B,) or (K, B)
    carried: list[int]  # the offsets of the batch's frames after frame 0
    offsets: list[int]  # the offset of each of its K entries, in a stream of neighbours

    def field(self, name: str) -> Tensor:
        if name == "offsets":
            device = self.batch.image.device
            return torch.stack([torch.full(self.lead[1:], float(k), device=device) for k in self.offsets])
        value = getattr(self.batch, name)
        return (value[0] if name in ("image", "plain", "motion") else value).unflatten(0, self.lead)


def load_stream(loaded: Loaded, need: Need) -> Stream:
    image = loaded["frames"].movedim(-1, -3).float() / 255
    depth = torch.minimum(loaded["depth"].float(), loaded["far"]).unsqueeze(1) if "depth" in loaded else None
    if depth is not None and "depth_factor" in loaded:
        depth = depth * loaded["depth_factor"][:, None, None, None]
    factor = None
    if "depth_factor" in need.fields:
        factor = loaded.get("depth_factor", image.new_ones(image.shape[1]))
    batch = Batch.of(
        image,
        plain=image if "plain" in need.fields else None,
        depth=depth,
        valid=None if depth is None else depth > 0,
        intrinsics=loaded.get("intrinsics"),
        motion=loaded.get("motion"),
        depth_factor=factor,
    )
    return Stream(batch, (image.shape[1],), need.offsets, [])


def derive_stream(parent: Stream, spec: StreamSpec, need: Need, image: Tensor | None) -> Stream:
    count = len(spec.offsets or ()) or spec.copies or 1
    old = parent.batch

    def frames(clip: Tensor | None) -> Tensor | None:
        if clip is None:
            return None
        if spec.offsets:
            return torch.cat([clip[1 + parent.carried.index(k)] for k in spec.offsets])[None]
        kept = torch.stack([clip[0], *(clip[1 + parent.carried.index(k)] for k in need.offsets)])
        return torch.cat([kept] * count, 1)

    def repeated(value: Tensor | None) -> Tensor | None:
        return None if value is None else torch.cat([value] * count)

    labelled = "depth" in need.fields or "valid" in need.fields
    batch = Batch.of(
        frames(old.image) if image is None else torch.cat([image.float().flatten(0, -4)] * count)[None],  # type: ignore[arg-type]
        visible=repeated(old.visible),
        plain=frames(old.plain) if "plain" in need.fields else None,
        depth=repeated(old.depth) if labelled else None,
        valid=repeated(old.valid) if labelled else None,
        intrinsics=repeated(old.intrinsics) if "intrinsics" in need.fields else None,
        motion=frames(old.motion) if "motion" in need.fields else None,
        depth_factor=repeated(old.depth_factor) if "depth_factor" in need.fields else None,
    )
    lead = (count, *parent.lead) if spec.offsets or spec.copies else parent.lead
    return replace(parent, batch=batch, lead=lead, carried=need.offsets, offsets=spec.offsets or [])
