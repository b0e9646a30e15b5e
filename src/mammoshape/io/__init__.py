"""Reading images, outlines, manifests and public data sets; writing files safely."""

from mammoshape.io.images import read_image
from mammoshape.io.outlines import read_mask

__all__ = ["read_image", "read_mask"]
