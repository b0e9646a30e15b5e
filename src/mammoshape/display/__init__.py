"""Our data as the arrays, tables and options that layers are made of. It needs no napari."""
