"""A model as one ONNX file, from a picture of any size to depth at that size."""

import dataclasses
import json
import logging
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx
import onnx.compose
import onnxscript  # noqa: F401 (PyTorch needs it, and its absence should show before any work)
import torch

from zoo.core.camera import Camera
from zoo.core.errors import ZooError, describe
from zoo.core.predicting.given import Cameras
from zoo.core.predicting.onnx_graphs import OPSET, fitting_graph, restoring_graph
from zoo.core.predicting.parity import check_parity
from zoo.core.scoring.predictor import Predictor


def export_onnx(predictor: Predictor, file: Path, cameras: Cameras) -> dict[str, Any]:
    """The file appears only once onnxruntime has reproduced the model's own depth from it."""
    _check_destination(file)
    lens, any_shape = cameras.fixed()
    camera = lens.camera if lens else None
    if lens and lens.distorts:
        pinhole = ", ".join(f"{key}: {value:g}" for key, value in dataclasses.asdict(lens.camera).items())
        raise ZooError(
            "an exported model does not remove lens distortion. Undistort its input, and export with the "
            f"camera of those pictures. The widest without empty corners is {{{pinhole}}}."
        )
    metadata = _metadata(predictor, camera, any_shape)
    partial = file.with_name(f".{file.name}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()  # an unwritable place is found before the slow part
        model = _whole_graph(predictor, predictor.scale_for(camera), any_shape)
        onnx.helper.set_model_props(model, metadata)
        partial.write_bytes(model.SerializeToString())
        parity = check_parity(predictor, partial, cameras, None if any_shape else camera)
        partial.replace(file)
    except OSError as error:
        raise ZooError(f"cannot write {file}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
    return {"file": str(file), "bytes": file.stat().st_size, "unit": predictor.unit, "parity": parity}


def _check_destination(file: Path) -> None:
    if file.suffix.lower() != ".onnx" or file.is_dir():
        raise ZooError(f"--out must name a file that ends in .onnx, not {file}")
    if file.exists():
        try:
            producer = onnx.load(file, load_external_data=False).producer_name
        except Exception:  # protobuf and onnx share no narrower class
            producer = ""
        if producer != "zoo":
            raise ZooError(f"{file} exists and is not an earlier export. Choose another --out.")


def _metadata(predictor: Predictor, camera: Camera | None, any_shape: bool) -> dict[str, str]:
    described = camera and ({"fov": round(camera.fov, 6)} if any_shape else dataclasses.asdict(camera))
    return {
        "unit": predictor.unit,
        "input": "image: uint8 [height, width, 3], upright RGB of any size",
        "output": "depth: float32 [height, width], along the optical axis",
        "size": json.dumps(predictor.size),
        "camera": json.dumps(described),
        "training_camera": json.dumps(predictor.camera and dataclasses.asdict(predictor.camera)),
        "focal_scaling": json.dumps(predictor.follows_focal_length),
    }


def _whole_graph(predictor: Predictor, scale: float, any_shape: bool) -> onnx.ModelProto:
    model = _network(predictor)
    fit = fitting_graph(predictor.size)
    restore = restoring_graph(predictor.size, scale, by_shape=any_shape and predictor.follows_focal_length)
    network = onnx.compose.add_prefix_graph(model.graph, "net/")
    graph = onnx.compose.merge_graphs(fit, network, [("frames", "net/frames")])
    graph = onnx.compose.merge_graphs(
        graph, restore, [("net/metres", "fitted_depth"), ("size", "image_size")]
    )
    for node in graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    graph.name, graph.doc_string = "depth", ""
    model.graph.CopyFrom(graph)
    model.producer_name, model.producer_version = "zoo", version("depth-zoo")
    return model


def _network(predictor: Predictor) -> onnx.ModelProto:
    frames = torch.zeros(1, *predictor.size, 3, dtype=torch.uint8)
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)  # the exporter's remarks are about itself, and the parity check has the say
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                predictor,
                (frames,),
                input_names=["frames"],
                output_names=["metres"],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ZooError(f"PyTorch cannot export this model: {describe(error.__cause__ or error)}") from error
    finally:
        log.setLevel(level)
    assert program
    return program.model_proto
