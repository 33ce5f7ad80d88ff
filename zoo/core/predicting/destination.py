"""The output folder: what is to be written there, and whether it is safe to."""

import json
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from zoo.core.data.lens import Lens
from zoo.core.errors import ZooError
from zoo.core.predicting import layout
from zoo.core.predicting.previews import Limits, panel_size
from zoo.core.predicting.sources import Source

# Those of compressed files are generous guesses.
_BYTES_A_PIXEL = {
    layout.DEPTH: 4,
    layout.UNCERTAINTY: 4,
    layout.CLOUD: 15,
    layout.PNG: 1.2,
    layout.PREVIEW: 1,
    layout.UNCERTAINTY_PREVIEW: 1,
    layout.VIDEO: 0.1,
}


@dataclass(frozen=True)
class Outputs:
    npy: bool = True
    png: bool = False
    ply: bool = False
    preview: bool = True
    uncertainty: bool = False
    png_scale: float = 256
    colour_range: Limits | None = None

    def __post_init__(self) -> None:
        if not (self.npy or self.png or self.ply or self.preview):
            raise ZooError("there is nothing to write. Leave out --no-npy or --no-preview, or add --png.")
        if not 0 < self.png_scale < math.inf:
            raise ZooError(f"--png-scale must be a positive number, not {self.png_scale:g}")
        if self.colour_range and not 0 < self.colour_range[0] < self.colour_range[1] < math.inf:
            raise ZooError("--colour-range takes NEAR and FAR, with 0 < NEAR < FAR, such as 2 80")

    def endings(self, source: Source) -> list[str]:
        """The files of a source. All but the video are written for each frame, and depth comes first."""
        wanted = {
            layout.DEPTH: self.npy,
            layout.PNG: self.png,
            layout.CLOUD: self.ply,
            layout.VIDEO if source.video else layout.PREVIEW: self.preview,
            layout.UNCERTAINTY: self.uncertainty and (self.npy or not self.preview),
            layout.UNCERTAINTY_PREVIEW: self.uncertainty and self.preview and not source.video,
        }
        return [ending for ending in wanted if wanted[ending]]


@dataclass(frozen=True)
class Destination:
    """Each source gets a small JSON record, which gives the unit and marks its files as predictions."""

    folder: Path
    outputs: Outputs
    unit: str

    def file(self, name: Path, ending: str) -> Path:
        return Path(f"{self.folder / name}{ending}")

    def check(self, sources: Sequence[Source]) -> None:
        """Refuse, before any work, to replace someone else's files or to fill the disk."""
        needed = sum(self._bytes(source) - self._replaced_bytes(source) for source in sources)
        nearest = next(place for place in (self.folder, *self.folder.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise ZooError(f"--out must be a folder, but {nearest} is a file")
        if needed > (free := shutil.disk_usage(nearest).free):
            raise ZooError(
                f"{sum(source.count for source in sources):,} frames need about {needed / 1e9:,.1f} GB, and "
                f"{self.folder} has {free / 1e9:,.1f} GB free. Choose another --out, or write less: --no-npy "
                "leaves the previews, and with --png also depth in under a third of the space."
            )

    def record(self, source: Source, lens: Lens | None) -> None:
        """Written before the files that it lists, so that an interrupted run can be repeated."""
        earlier, file = self._earlier(source), self._record_file(source)
        record = earlier | {
            "unit": self.unit,
            "input": source.file.name,
            "frames": source.count,
            "camera": lens and asdict(lens.raw.resized(*source.size[::-1])),
            "distortion": lens and lens.distortion,
            "files": sorted({*self.outputs.endings(source), *earlier.get("files", ())}),
        }
        if self.outputs.png:
            record["depth_scale"] = self.outputs.png_scale
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(record, indent=2) + "\n")

    def _record_file(self, source: Source) -> Path:
        return self.file(source.name, layout.VIDEO_RECORD if source.video else layout.RECORD)

    def _earlier(self, source: Source) -> dict[str, Any]:
        file = self._record_file(source)
        if not file.exists() or not file.stat().st_size:
            return {}
        try:
            record = json.loads(file.read_bytes())
            return record | {"unit": str(record["unit"]), "files": [*map(str, record["files"])]}
        except (ValueError, TypeError, KeyError):
            raise _foreign(file) from None

    def _files(self, source: Source, ending: str) -> Iterator[Path]:
        if ending == layout.VIDEO:
            return iter([self.file(source.name, ending)])
        return (self.file(source.frame_name(number), ending) for number in range(source.count))

    def _bytes(self, source: Source) -> float:
        return source.count * sum(
            _BYTES_A_PIXEL[ending]
            * math.prod(panel_size(source.size) if ending == layout.VIDEO else source.size)
            for ending in self.outputs.endings(source)
        )

    def _replaced_bytes(self, source: Source) -> int:
        earlier, endings = self._earlier(source), self.outputs.endings(source)
        own = {*earlier.get("files", ())}
        # zoo 0.1 kept no record, and a preview was the mark of a prediction.
        if not (earlier or source.video) and self.file(source.name, layout.PREVIEW).exists():
            own |= {layout.DEPTH, layout.PREVIEW, layout.UNCERTAINTY, layout.UNCERTAINTY_PREVIEW}
        if earlier.get("unit", self.unit) != self.unit:
            raise ZooError(
                f"{self._record_file(source)} is of an earlier prediction with the unit {earlier['unit']}, "
                f"and this model's is {self.unit}. Choose another --out."
            )
        replaced = 0
        for ending in endings:
            for file in filter(Path.exists, self._files(source, ending)):
                if ending not in own:
                    raise _foreign(file)
                replaced += file.stat().st_size
        return replaced


def _foreign(file: Path) -> ZooError:
    return ZooError(f"{file} exists and is not an earlier prediction. Choose another --out.")
