"""Reading images, outlines, manifests and public data sets; writing files safely."""
