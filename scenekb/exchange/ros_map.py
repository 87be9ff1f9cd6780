"""A ROS occupancy map, as map_server reads it: a YAML file and the image that it names."""

import base64
import logging
import math
import warnings
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from scenekb.errors import InvalidInput, TooLarge
from scenekb.geometry.arrays import Bools
from scenekb.scene.fields import Metres
from scenekb.sources.documents import read_yaml
from scenekb.sources.limits import MAX_IMAGE_PIXELS

_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
_MAX_PIXELS = 4 * MAX_IMAGE_PIXELS
_SAVED_UNKNOWN, _SAVED_FREE = 205, 254
_SHADE_NOISE = 4  # what saving again in another program does to a flat grey
_MIN_WALLED_SHARE = 0.1  # of the rim of free space
_THICKEST_WALL_M = 0.5
_log = logging.getLogger(__name__)


class _Description(BaseModel):
    model_config = ConfigDict(extra="allow")

    image: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    resolution: float = Field(gt=0, allow_inf_nan=False)
    origin: tuple[Metres, Metres, float]  # x, y and yaw of the image's lower left corner
    negate: bool = False
    occupied_thresh: float = Field(0.65, ge=0, le=1)
    free_thresh: float = Field(0.196, ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())] = "trinary"


def read_ros_map(path: Path, floor_z: float = 0.0, is_mask: bool = False) -> dict[str, Any]:
    """The body of POST /maps/{map}/occupancy. A mask has no walls, so its greys stay unknown."""
    description = read_yaml(path, _Description)
    if description.free_thresh > description.occupied_thresh:
        raise InvalidInput(f"{path} has a free_thresh above its occupied_thresh. Swap them.")
    if description.model_extra:  # map_server opens such a file too
        _log.warning("%s has fields that are not used: %s.", path, ", ".join(map(repr, description.model_extra)))
    x, y, yaw = description.origin
    if not math.isfinite(yaw):
        _log.warning("The yaw of the origin in %s is %s, as map_saver can write it. It was taken as 0.", path, yaw)
        yaw = 0.0
    occupancy = _occupancy(*_read_image(_image_path(path, description.image)), description, is_mask)
    return {
        "width": occupancy.shape[1],
        "height": occupancy.shape[0],
        "resolution_m": description.resolution,
        "origin": (x, y, yaw),
        "floor_z": floor_z,
        "data": base64.b64encode(zlib.compress(occupancy[::-1].tobytes(), 1)).decode(),
    }


def _image_path(path: Path, image: str) -> Path:
    """map_saver writes an absolute path, which is stale once the two files are copied off the robot."""
    named, beside = path.parent / image, path.parent / image.replace("\\", "/").rpartition("/")[2]
    return beside if beside.is_file() and not named.is_file() else named


def _read_image(path: Path) -> tuple[NDArray[np.uint8], Bools]:
    """Each pixel's mean colour, and whether it is opaque."""
    too_large = TooLarge(f"{path} is over the limit of {_MAX_PIXELS:,} pixels. Crop it or scale it down.")
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise too_large
            if image.mode.startswith("I"):
                return (np.asarray(image) >> 8).astype(np.uint8), np.ones((image.height, image.width), bool)
            pixels = np.asarray(image.convert("RGBA"))
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read the map's image {path}: {error}. Check `image` in the YAML file.") from None
    return (pixels[..., :3].sum(-1, dtype=np.uint16) // 3).astype(np.uint8), pixels[..., 3] == 255


def _occupancy(shades: NDArray[np.uint8], opaque: Bools, description: _Description, is_mask: bool) -> NDArray[np.int8]:
    """As in nav_msgs/OccupancyGrid: 0 free, 100 occupied, -1 unknown."""
    shade = np.arange(256)
    if description.mode == "raw":
        probability = np.where(shade <= 100, shade / 100, np.nan)
    else:
        probability = shade / 255 if description.negate else 1 - shade / 255
    values = np.select([probability > description.occupied_thresh, probability < description.free_thresh], [100, 0], -1)
    # Nav2 has saved maps with a free_thresh of 0.25, under which the grey that it writes for "unknown" reads as free.
    if description.mode == "trinary" and values[_SAVED_UNKNOWN] == 0 and (shades >= _SAVED_FREE).any():
        values[(values == 0) & (shade <= _SAVED_UNKNOWN)] = -1
    occupancy = np.where(opaque, values.astype(np.int8)[shades], np.int8(-1))
    if description.mode != "raw" and not is_mask:
        darkness = shades if description.negate else 255 - shades
        occupancy[_grey_walls(occupancy, darkness, opaque, description.resolution)] = 100
    return occupancy


def _grey_walls(occupancy: NDArray[np.int8], darkness: NDArray[np.uint8], opaque: Bools, resolution_m: float) -> Bools:
    """Shrinking, turning or redrawing a map leaves its walls between the thresholds, where they read as unknown.

    Unknown space is the grey that fills wide areas, and walls are darker. Where that still leaves the free space with
    hardly any walls, they have no shade of their own, and all that borders on it is wall.
    """
    grey = (occupancy == -1) & opaque
    side = int(np.clip(_THICKEST_WALL_M / resolution_m, 3, 50))
    wide = cv2.erode(grey.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)
    unknown = np.bincount(darkness[wide]).argmax() if wide.any() else darkness[grey].min(initial=255)
    walls = grey & (darkness > int(unknown) + _SHADE_NOISE)
    free = occupancy == 0
    rim = cv2.dilate(free.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~free
    is_walled = np.count_nonzero(rim & (walls | (occupancy == 100))) >= _MIN_WALLED_SHARE * np.count_nonzero(rim)
    return walls if is_walled else walls | (rim & grey)
