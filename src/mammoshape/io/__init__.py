"""Reading images, masks and manifests; writing files safely."""

from mammoshape.io.images import read_image, read_mask

__all__ = ["read_image", "read_mask"]
