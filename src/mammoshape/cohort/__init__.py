"""Many masses: the rows of a manifest."""
