"""Export a checkpoint to the ONNX files in inpaint_studio/resources."""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from inpaint_studio.resources import RESOURCE_DIRECTORY
from training.defects.model import DefectModel
from training.overlays.detection_model import CONTEXT_WIDTH, DetectionModel
from training.overlays.fusion_model import FusionModel

MODELS = {"detection": DetectionModel, "fusion": FusionModel, "defects": DefectModel}


class DictionaryFusion(nn.Module):
    """The fusion network as the product calls it: always on a dictionary fill."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, fill: Tensor, mask: Tensor, is_corrected: Tensor) -> Tensor:
        return self.network(image, fill, mask, torch.cat([0 * mask, is_corrected], 1))


def store_weights_as_float16(path: Path) -> None:
    """Halve the file. onnxruntime folds the casts back to float32 when it loads the model."""
    model = onnx.load(path)
    for weight in model.graph.initializer:
        if len(weight.dims) == 4 and weight.data_type == onnx.TensorProto.FLOAT:
            name = weight.name
            values = numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    for node in model.graph.node:
        node.doc_string = ""  # a stack trace, with this machine's paths
    onnx.save(model, path)


def export_network(network: nn.Module, name: str, **input_shapes: tuple[int, int]) -> None:
    """Each input's shape is its channel count and its side in a sample."""
    path = RESOURCE_DIRECTORY / f"{name}.onnx"
    samples = tuple(torch.rand(1, count, side, side) for count, side in input_shapes.values())
    axes = {key: {2: f"{key}_height", 3: f"{key}_width"} for key in [*input_shapes, "output"]}
    names = {"input_names": list(input_shapes), "output_names": ["output"]}
    torch.onnx.export(network.eval(), samples, path, dynamic_axes=axes, dynamo=False, **names)
    store_weights_as_float16(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("checkpoint", type=Path)
    options = parser.parse_args()
    model = MODELS[options.model]()
    model.load_state_dict(torch.load(options.checkpoint, "cpu"))
    rgb, plane = (3, 64), (1, 64)
    if options.model == "detection":
        export_network(model.detector, "overlay_detector", image=rgb)
        export_network(
            model.segmenter, "overlay_segmenter", image=rgb, cells=(3 + CONTEXT_WIDTH, 8)
        )
    elif options.model == "defects":
        export_network(model.network, "defect_segmenter", image=rgb, conditioning=(6, 1))
    else:
        network = DictionaryFusion(model.network)
        export_network(network, "fusion", image=rgb, fill=rgb, mask=plane, is_corrected=plane)


if __name__ == "__main__":
    main()
