"""Finding test frames that training reads too."""

from collections.abc import Iterable, Iterator

from zoo.core.data.located import Frame
from zoo.core.data.store import Store


def shared_frames(test: Store, training: Iterable[Store]) -> str | None:
    """Frames are compared by their pixels, so a renamed copy is found. Neighbouring frames count."""
    for store in training:
        by_file = store.data.spec.fit != test.data.spec.fit  # the same file then gives other pixels
        known = {mark for _, mark in _marks(store, store.pictures.rows, by_file)}
        if shared := [frame for frame, mark in _marks(test, test.samples, by_file) if mark in known]:
            index, number = shared[0]
            return (
                f"{len(shared)} of the {len(test)} frames of {test.data.name} are also in the training data "
                f"{store.data.name}, such as {test.data.clips[index].name(number)}"
            )
    return None


def _marks(store: Store, frames: Iterable[Frame], by_file: bool) -> Iterator[tuple[Frame, object]]:
    for index, number in frames:
        if by_file and (files := store.data.clips[index].image_files(number)):
            yield (index, number), (tuple(files), number)
        elif digest := store.pictures.digests[store.pictures.rows[index, number]]:
            yield (index, number), digest
