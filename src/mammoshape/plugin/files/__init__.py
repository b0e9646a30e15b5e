"""What napari opens and saves through us: images, outlines, studies and the sample."""
