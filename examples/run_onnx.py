"""Depth from an exported model, with no PyTorch and no zoo.

zoo export runs/mine --out depth.onnx --fov 70
pip install onnxruntime pillow
python run_onnx.py depth.onnx photo.jpg depth.npy
"""

import argparse

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("model", help="a file from `zoo export`")
parser.add_argument("picture")
parser.add_argument("out", nargs="?", help="a .npy file for the depth")
arguments = parser.parse_args()

session = onnxruntime.InferenceSession(arguments.model)
picture = np.asarray(ImageOps.exif_transpose(Image.open(arguments.picture)).convert("RGB"))
(depth,) = session.run(["depth"], {"image": picture})

unit = session.get_modelmeta().custom_metadata_map["unit"]
print(f"{depth.shape[1]}x{depth.shape[0]} depth from {depth.min():.3g} to {depth.max():.3g} ({unit})")
if arguments.out:
    np.save(arguments.out, depth)
