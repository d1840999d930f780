"""Pictures as pixels, so that bit errors show as speckle and can be scored by PSNR."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from .. import checks
from ..files import PathLike

Pixels = NDArray[np.uint8]
MAX_PIXELS = 50_000_000


def load_picture(path: PathLike) -> Pixels:
    """Return [height, width, 3] RGB, upright, with any transparency laid on white."""
    too_large = ValueError(f"{path} has more than {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            file = Image.open(path)
    except Image.DecompressionBombError:
        raise too_large from None
    with file:
        if file.width * file.height > MAX_PIXELS:
            raise too_large
        picture = ImageOps.exif_transpose(file) or file
        if picture.mode.startswith("I"):
            # Pillow would clip 16-bit grey to white instead of scaling it.
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        white = Image.new("RGBA", picture.size, "white")
        return np.array(Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB"))


def psnr(original: Pixels, received: Pixels) -> float:
    """Peak signal-to-noise ratio in dB; infinite for identical pictures."""
    if original.shape != received.shape:
        raise ValueError(f"the pictures' shapes differ: {original.shape} and {received.shape}")
    mean_square = float(np.mean((original.astype(np.int32) - received) ** 2))
    return 10 * math.log10(255**2 / mean_square) if mean_square else math.inf


def test_picture(size: int = 128) -> Pixels:
    """A square RGB picture of a drone with a laser link to the ground."""
    size = checks.integer("size", size, 8, 4096)
    canvas = 1000
    sky = np.linspace((60, 130, 220), (250, 235, 210), canvas).astype(np.uint8)
    picture = Image.fromarray(np.repeat(sky[:, None], canvas, axis=1))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((780, 70, 930, 220), fill="gold")
    draw.polygon([(0, 800), (230, 560), (480, 790), (700, 620), (1000, 830)], fill="slategray")
    draw.rectangle((0, 790, canvas, canvas), fill="seagreen")
    draw.line((340, 330, 790, 800), fill="red", width=16)
    draw.rectangle((740, 820, 860, 940), fill="white")
    draw.ellipse((750, 770, 850, 870), fill="lightgray")
    draw.line((150, 250, 530, 250), fill="black", width=22)
    draw.ellipse((260, 210, 420, 330), fill="darkorange")
    for hub in (150, 530):
        draw.line((hub, 260, hub, 190), fill="black", width=20)
        draw.ellipse((hub - 100, 170, hub + 100, 200), fill="white")
    return np.array(picture.resize((size, size), Image.Resampling.LANCZOS))
