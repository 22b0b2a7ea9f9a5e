"""Turns pictures into models' inputs."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def fitted(picture: NDArray[np.uint8], height: int, width: int) -> NDArray[np.float32]:
    """Scales and crops it to [height, width, 3], with values from 0 to 1."""
    image = Image.fromarray(picture).convert("RGB")
    crop = ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC)
    return np.asarray(crop, np.float32) / np.float32(255)


def imagenet_planes(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.transpose((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION, (2, 0, 1))
