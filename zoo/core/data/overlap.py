"""Finding test frames that training reads too."""

from collections.abc import Iterable, Iterator

from zoo.core.data.located import Frame
from zoo.core.data.store import Store


def shared_frames(test: Store, training: Iterable[Store]) -> str | None:
    """Neighbouring frames count."""
    for store in training:
        known = {mark for frame in store.pictures.rows for mark in _marks(store, frame)}
        if shared := [frame for frame in test.samples if not known.isdisjoint(_marks(test, frame))]:
            index, number = shared[0]
            return (
                f"{len(shared)} of the {len(test)} frames of {test.data.name} are also in the training data "
                f"{store.data.name}, such as {test.data.clips[index].name(number)}"
            )
    return None


def _marks(store: Store, frame: Frame) -> Iterator[object]:
    """Pixels find a renamed copy. The file finds a frame that two readers crop, undistort or shrink apart."""
    if digest := store.pictures.digests[store.pictures.rows[frame]]:
        yield digest
    clip = store.data.clips[frame[0]]
    for file in clip.image_files(frame[1])[:1]:
        # What follows the file in a name, such as a video's frame number, is the same from any folder.
        _, is_named, place = f"/{clip.name(frame[1])}/".rpartition(f"/{file.stem}/")
        if is_named:
            yield file, place
