"""Figures as files."""

import io

from matplotlib.figure import Figure


def png_of(figure: Figure, dpi: int) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return file.getvalue()
