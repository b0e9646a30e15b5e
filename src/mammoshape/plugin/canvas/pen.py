"""Draws sketches at the screen's own resolution, so lines stay thin and text sharp at any zoom."""

from collections.abc import Sequence

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QImage,
    QLinearGradient,
    QPainter,
    QPen,
    QPolygonF,
    QTransform,
)

from mammoshape.diagnosis.explanation import HeatMap
from mammoshape.display.captions import Area, place_captions
from mammoshape.display.sketches import Sketch, Stroke, corners
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.mammogram import Array
from mammoshape.mass import Box
from mammoshape.plugin.binding import grids

_PLATE, _SHADOW, _INK = QColor(0, 0, 0, 200), QColor(0, 0, 0, 150), "#F0F0F0"
_CLICK_COLOURS = {True: "#00FF9C", False: "#FF6B6B"}
_FONT_PIXELS, _PADDING = 12, 4
_HEAT_OPACITY, _HEAT_SIDE = 0.6, 128
_SCALE_BAR = 190, 52  # the width and height that napari's takes in the corner
_NEAR = 12  # pixels; a caption further from its mass is tied to it by a line


class Pen:
    """One frame. `written` has each text that was drawn, with its place."""

    def __init__(self, image: QImage, to_screen: Array) -> None:
        size = image.deviceIndependentSize()
        self._screen, self._to_screen = Area(0, 0, size.width(), size.height()), to_screen
        self._image, self._font = image, QFont()
        self._font.setPixelSize(_FONT_PIXELS)
        self._metrics = QFontMetricsF(self._font)
        self.written: list[tuple[str, Area]] = []

    def draw(self, sketches: Sequence[Sketch], note: str) -> None:
        self._painter = QPainter(self._image)
        try:
            hints = QPainter.RenderHint
            self._painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
            self._painter.setFont(self._font)
            for sketch in sketches:
                self._draw_lines(sketch)
            self._write_corner(note, next((x.heat_map for x in sketches if x.heat_map), None))
            for sketch in sketches:
                self._write_title(sketch)
            self._write_captions(sketches)
        finally:
            self._painter.end()

    def _on_screen(self, sketch: Sketch, points: Array) -> Array:
        """From (row, column) to (x, y)."""
        return grids.transformed(points, self._to_screen @ sketch.to_world)

    def _area(self, sketch: Sketch, points: Array) -> Area:
        placed = self._on_screen(sketch, points)
        return Area(*placed.min(axis=0).tolist(), *placed.max(axis=0).tolist())

    def _draw_lines(self, sketch: Sketch) -> None:
        if sketch.heat_map:
            self._draw_heat_map(sketch, sketch.heat_map)
        for stroke in sketch.strokes:
            if self._area(sketch, stroke.points).meets(self._screen):
                self._stroke(self._on_screen(sketch, stroke.points), stroke)
        for click in sketch.clicks:
            centre = self._on_screen(sketch, np.array([click.y, click.x]))
            for arm in np.array([(5, 0), (0, 5)] if click.include else [(4, 4), (4, -4)]):
                ends = np.array([centre - arm, centre + arm])
                self._stroke(ends, Stroke(ends, _CLICK_COLOURS[click.include], 1.8))

    def _stroke(self, points: Array, stroke: Stroke) -> None:
        """A dark edge keeps it visible on white tissue."""
        is_new = np.r_[True, np.diff(np.round(points), axis=0).any(axis=1)]  # on another pixel
        is_new[-1] = True
        line = QPolygonF([QPointF(x, y) for x, y in points[is_new].tolist()])
        if stroke.is_filled:
            colour = QColor(stroke.colour)
            colour.setAlphaF(0.5)
            self._painter.setPen(Qt.PenStyle.NoPen)
            self._painter.setBrush(colour)
            self._painter.drawPolygon(line)
            return
        for colour, width in ((_SHADOW, stroke.width + 1.2), (QColor(stroke.colour), stroke.width)):
            pen = QPen(colour, width)
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            if stroke.is_dashed:
                pen.setDashPattern([6 / width, 4 / width])
            self._painter.setPen(pen)
            self._painter.drawPolyline(line)

    def _draw_heat_map(self, sketch: Sketch, heat: HeatMap) -> None:
        step = max(heat.values.shape) // _HEAT_SIDE + 1
        shares = heat.values[step // 2 :: step, step // 2 :: step, None] / heat.limit
        benign, malignant = (QColor(CLASS_COLOURS[x]).getRgb()[:3] for x in ("benign", "malignant"))
        colours = np.where(shares > 0, malignant, benign)
        rgba = np.dstack([colours, 255 * _HEAT_OPACITY * np.abs(shares)]).astype(np.uint8)
        rows, columns = rgba.shape[:2]
        picture = QImage(rgba.tobytes(), columns, rows, QImage.Format.Format_RGBA8888).copy()
        top_left, top_right, _, bottom_left, _ = self._on_screen(sketch, corners(heat.box))
        across, down = (top_right - top_left) / columns, (bottom_left - top_left) / rows
        self._painter.setTransform(QTransform(*across, *down, *top_left))
        self._painter.drawImage(0, 0, picture)
        self._painter.resetTransform()

    def _write_corner(self, note: str, heat: HeatMap | None) -> None:
        bottom = self._screen.bottom - 2 * _PADDING
        if heat:
            bottom = self._write_legend(heat, bottom)
        if note:
            width, height = self._size(note)
            self._write(
                note, Area(2 * _PADDING, bottom - height, 2 * _PADDING + width, bottom), _INK
            )

    def _write_legend(self, heat: HeatMap, bottom: float) -> float:
        """Returns where it ends at the top."""
        text = f"The network's evidence, in log odds\n\nbenign, -{heat.limit:.0f}"
        width, height = self._size(text)
        area = Area(2 * _PADDING, bottom - height, 2 * _PADDING + width, bottom)
        self._write(text, area, _INK)
        inside = _rect(area).adjusted(_PADDING, 0, -_PADDING, -1)
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
        self._painter.drawText(inside, corner, f"malignant, +{heat.limit:.0f}")
        bar = QRectF(inside.left(), inside.center().y() - 4, inside.width(), 9)
        colours = QLinearGradient(bar.topLeft(), bar.topRight())
        colours.setColorAt(0, QColor(CLASS_COLOURS["benign"]))
        colours.setColorAt(0.5, QColor("gray"))
        colours.setColorAt(1, QColor(CLASS_COLOURS["malignant"]))
        self._painter.fillRect(bar, colours)
        return area.top - _PADDING

    def _write_title(self, sketch: Sketch) -> None:
        """In the upper corner away from the chest wall, of as much as is in sight."""
        area = self._area(sketch, corners(Box(0, 0, *sketch.shape[::-1])))
        left, top = max(area.left, 0) + _PADDING, max(area.top, 0) + _PADDING
        right, bottom = min(area.right, self._screen.right), min(area.bottom, self._screen.bottom)
        width, height = self._size(sketch.title)
        if not sketch.title or right - left < width or bottom - top < height:
            return
        left = right - _PADDING - width if sketch.title.startswith("L ") else left
        place = Area(left, top, left + width, top + height)
        if not any(place.meets(other) for _, other in self.written):
            self._write(sketch.title, place, _INK, sketch.is_current)

    def _write_captions(self, sketches: Sequence[Sketch]) -> None:
        captions = []
        for sketch in sketches:
            for caption in sketch.captions:
                if (subject := self._area(sketch, caption.points)).meets(self._screen):
                    captions.append((caption, subject))
        captions.sort(key=lambda each: not each[0].is_selected)
        subjects = [subject for _, subject in captions]
        sizes = [self._size(caption.text) for caption, _ in captions]
        right, bottom = self._screen.right, self._screen.bottom
        scale_bar = Area(right - _SCALE_BAR[0], bottom - _SCALE_BAR[1], right, bottom)
        taken = [scale_bar, *(area for _, area in self.written)]
        places = place_captions(subjects, sizes, self._screen, taken)
        shown = [(*each, place) for each, place in zip(captions, places, strict=True) if place]
        for caption, subject, place in shown:
            start = np.clip(np.add(place[:2], place[2:]) / 2, subject[:2], subject[2:])
            ends = np.array([start, np.clip(start, place[:2], place[2:])])
            if np.ptp(ends, axis=0).max() > _NEAR:
                self._stroke(ends, Stroke(ends, caption.colour, 0.8))
        for caption, _, place in shown:
            self._write(caption.text, place, caption.colour, caption.is_selected)

    def _size(self, text: str) -> tuple[float, float]:
        size = self._metrics.size(0, text)
        return size.width() + 2 * _PADDING, size.height() + 2

    def _write(self, text: str, area: Area, colour: str, is_selected: bool = False) -> None:
        self._painter.setPen(_PLATE)
        self._painter.setBrush(QColor(colour) if is_selected else _PLATE)
        self._painter.drawRoundedRect(_rect(area), 3, 3)
        self._painter.setPen(QColor("black" if is_selected else colour))
        self._painter.drawText(_rect(area).adjusted(_PADDING, 1, _PADDING, 0), 0, text)
        self.written.append((text, area))


def _rect(area: Area) -> QRectF:
    return QRectF(QPointF(area.left, area.top), QPointF(area.right, area.bottom))
