"""Sizes past which input is refused before it is expanded."""

from scenekb.errors import TooLarge

MAX_IMAGE_PIXELS = 4096 * 4096
MAX_MESSAGE_BYTES = 128 << 20  # one image file, archive member, ROS message or text file
MAX_CHUNK_BYTES = 512 << 20  # one block of a bag, once expanded
MAX_DESCRIPTION_BYTES = 1 << 20  # a recording.yaml
MAX_EXPANSION = 200  # times its size, for a bag compressed as a whole


def check_pixels(width: int, height: int, what: object) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise TooLarge(f"{what} is {width} x {height}, over the limit of {MAX_IMAGE_PIXELS:,} pixels. Scale it down.")


def check_bytes(size: int, what: object, limit: int = MAX_MESSAGE_BYTES) -> None:
    if size > limit:
        raise TooLarge(f"{what} is over the limit of {limit >> 20} MiB. Make it smaller, or check it for damage.")
