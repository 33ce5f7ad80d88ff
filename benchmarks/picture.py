"""Make the README's picture: unseen built-in streets, a model's depth, and the true depth.

    python benchmarks/picture.py RUN/before.safetensors docs/scenes.jpg

RUN is that of `zoo adapt --scenes street`. Its model from before adaptation has trained on scenes alone.
"""

import sys

import numpy as np
from PIL import Image

import zoo
from zoo.core.predicting.previews import depth_preview
from zoo.plugins.datasets.scenes import Scenes

SIZE, METRES = (188, 620), (3.0, 80.0)

model, rows = zoo.load(sys.argv[1]), []
for seed, look in enumerate(("day", "overcast", "dusk")):
    (clip,) = Scenes(look=look, split="test", seed=seed, clips=1).find(zoo.DataContext(None, SIZE)).clips
    (picture,) = clip.images([0])
    depths = model(picture, camera=clip.camera), clip.depth(0)
    rows.append(np.hstack([picture, *(depth_preview(depth, METRES, metric=True) for depth in depths)]))
Image.fromarray(np.vstack(rows)).save(sys.argv[2], quality=88)
