"""Controls and base panels that the widgets are built from."""
