"""The six widgets that napari lists."""
