"""DETR with a ResNet-50 backbone, with photos from scikit-image."""

import json
from functools import partial

import numpy as np
import skimage.data
from numpy.typing import NDArray

from downloads import Downloads, HubFile
from model_folder import Sample, TrainedModel
from optimum_export import export
from pictures import fitted, imagenet_planes

_file = partial(HubFile, "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
CONFIG = _file("config.json", "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6")
WEIGHTS = _file(
    "model.safetensors", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
)


def _sample(photo: NDArray[np.uint8], height: int, width: int, label: str) -> Sample:
    pixels = imagenet_planes(fitted(photo, height, width))
    return Sample({"pixel_values": pixels[np.newaxis]}, [label])


def prepare(downloads: Downloads) -> TrainedModel:
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    config["use_pretrained_backbone"] = False  # It would be downloaded, only to be overwritten.
    names = config["id2label"]
    return TrainedModel(
        onnx_file=export(downloads, config, WEIGHTS, "object-detection"),
        # Model-labelled, with the main thing in the photo.
        samples={
            "small": _sample(skimage.data.astronaut(), 128, 128, "person"),
            "motorcycle": _sample(skimage.data.stereo_motorcycle()[0], 200, 300, "motorcycle"),
        },
        classes=[names[str(index)] for index in range(len(names))],
    )
