"""The one binding of the workspace to layers."""
