"""An image as a model is sent it. This runs in a worker, since a small file can unpack to any size."""

import io

from agentic_workspace.errors import Refusal

EXTENSIONS = ("png", "jpg", "jpeg", "gif", "webp", "bmp")
MAX_SIDE = 1280
MAX_PIXELS = 80_000_000


def as_png(data: bytes) -> tuple[bytes, int, int]:
    """Upright and at most `MAX_SIDE` pixels a side, with the size that it had."""
    from PIL import Image, ImageOps

    Image.MAX_IMAGE_PIXELS = None  # The limit below gives a clearer refusal.
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Refusal("TOO_LARGE", f"The image has over {MAX_PIXELS:,} pixels, so it is not shown.")
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError) as error:
        message = "The image is damaged, or is of another format than its name says, so it cannot be shown."
        raise Refusal("UNSUPPORTED", message) from error
    width, height = upright.size
    upright.thumbnail((MAX_SIDE, MAX_SIDE))
    # Model servers drop transparency, which leaves dark text on black.
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    flat.save(packed := io.BytesIO(), "PNG")
    return packed.getvalue(), width, height
