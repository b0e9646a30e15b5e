"""The widgets that napari lists, one a file."""
