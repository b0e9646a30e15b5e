"""Finding masses without a box: by a search of the whole image, or by one click."""

from collections.abc import Callable, Sequence
from typing import Annotated

from magicgui.widgets import Container, Label, Widget

from mammoshape.detection import NOTHING_FOUND, as_detector
from mammoshape.errors import InputError
from mammoshape.exam.boxes import Placed
from mammoshape.exam.mark import OWN
from mammoshape.exam.suggestions import Suggestion, search_warnings
from mammoshape.export.style import suggestion_caption
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.click_tool import ClickTool
from mammoshape.plugin.parts.controls import count, plain_label, row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.prompts import Point

_SLIDER = {
    "widget_type": "FloatSlider",
    "min": 0,
    "max": 1,
    "step": 0.01,
    "tooltip": "The least probability of a mass that is suggested. Lower it to see more.",
}


class Finder:
    """`decisions` holds the controls for suggestions, and shows once the image was searched."""

    def __init__(self, panel: Panel, tile: Callable[[], Tile]) -> None:
        self._panel, self._tile, self._suggestions = panel, tile, panel.editor.suggestions
        self.find = panel.button("Find masses", "Search the image, or this slice.", self._find)
        self.click = ClickTool(
            panel,
            "Click mass",
            "Click the middle of a mass to outline it, or a suggestion to accept it.",
            self._masses,
            self._masses_in_sight,
            self._clicked,
        ).button
        self.least = panel.form(self._set_threshold, live=True)["least"]
        self.chosen = panel.form(self._choose, suggestion=self._choices)["suggestion"]
        self.accept = panel.button("Accept", "Outline this one as a mass.", self._accept_chosen)
        self.dismiss = panel.button("Dismiss", "This one is no mass.", self._dismiss)
        self.accept_all = panel.button(
            "Accept all", "Outline every suggestion on show.", lambda: self._add(self._shown())
        )
        self.state, caption = plain_label(), Label(value="From p(mass)")
        self._buttons = row(self.chosen, self.accept, self.dismiss, self.accept_all)
        parts = [self.state, row(caption, self.least), self._buttons]
        self.decisions: Container[Widget] = Container(widgets=parts, labels=False, visible=False)
        self.decisions.margins = (0, 0, 0, 0)
        panel.watch(self._refresh)

    def _open_tile(self) -> Tile | None:
        return self._panel.binding.tiles.get(self._panel.scene.image)

    def _masses(self) -> MarksLayer | None:
        return tile.groups.get(OWN) if (tile := self._open_tile()) else None

    def _masses_in_sight(self) -> MarksLayer:
        tile = self._tile()
        self._panel.scene.show(tile.anchor)
        tile.masses().layer.visible = True
        return tile.masses()

    def _shown(self) -> list[Suggestion]:
        return self._suggestions.shown(tile.view) if (tile := self._open_tile()) else []

    def _choices(self) -> list[tuple[str, str]]:
        return [(suggestion_caption(x.name, x.detection.p_mass), x.name) for x in self._shown()]

    def _find(self) -> None:
        tile = self._tile()
        view_id, frame = tile.view_id, tile.frame
        self._panel.scene.show(tile.anchor)

        def job() -> Job:
            view = self._panel.editor.view(view_id)
            detector = yield lambda: as_detector("auto")
            image = yield lambda: view.image(frame)
            found = yield lambda: detector.search(image)
            self._suggestions.store(view, frame, found, detector.threshold)
            if tile.is_open and tile.suggested.layer:
                tile.suggested.layer.visible = tile.anchor.visible
            self._panel.say(*search_warnings(image))

        self._panel.run_job(job())

    def _set_threshold(self, least: Annotated[float, _SLIDER]) -> None:
        self._suggestions.set_threshold(least)

    def _choose(self, suggestion: Annotated[str, {"tooltip": "The likeliest is first."}]) -> None:
        """Nothing happens until a button is pressed."""

    def _the_chosen(self) -> Suggestion:
        for each in self._shown():
            if each.name == self.chosen.value:
                return each
        raise InputError("No suggestion is waiting.")

    def _accept_chosen(self) -> None:
        self._add([self._the_chosen()])

    def _dismiss(self) -> None:
        self._suggestions.dismiss(self._tile().view, chosen := self._the_chosen())
        self._panel.say(f"Dismissed {chosen.name}. Find masses brings it back; Undo does not.")

    def _clicked(self, point: Point, frame: int | None) -> None:
        here = [x for x in self._shown() if x.frame == frame]
        if hit := [x for x in here if x.detection.box.holds(point.x, point.y)]:
            self._add([min(hit, key=lambda each: each.detection.box.area)])
        else:
            self._outline([Placed(point, frame)])

    def _add(self, accepted: Sequence[Suggestion]) -> None:
        self._outline([Placed(each.detection, each.frame) for each in accepted])

    def _outline(self, shapes: Sequence[Placed]) -> None:
        tile = self._tile()
        view_id = tile.view_id

        def job() -> Job:
            done = yield from tile.boxing(view_id, lambda boxing: boxing.add(shapes))
            if tile.is_open and done.outlined:
                tile.boxes_layer()
            outlined = f"Outlined {count(len(done.outlined))}." if done.outlined else ""
            self._panel.say(outlined, *done.messages(), *done.doubts())

        self._panel.run_job(job())

    def _refresh(self) -> None:
        tile = self._open_tile()
        frames = self._suggestions.searched_frames(tile.view) if tile else []
        self.decisions.native.setVisible(bool(frames))
        if tile is None or not frames:
            return
        with self.least.changed.blocked():
            self.least.value = self._suggestions.threshold
        shown = self._shown()
        self._buttons.native.setVisible(bool(shown))
        if self.chosen.choices != (names := tuple(each.name for each in shown)):
            self.chosen.native.clear()  # magicgui would put one that returns last
            self.chosen.reset_choices()
        if names:
            waiting = count(len(names), "suggestion", "suggestions")
            state = f"{waiting}. Only what you accept is measured and saved."
        elif self._suggestions.any_found(tile.view):
            state = "No suggestion is left. The search can miss masses."
        else:
            state = NOTHING_FOUND
        slices = ", ".join(map(str, sorted(frame for frame in frames if frame is not None)))
        self.state.value = f"Searched only slice {slices}. {state}" if slices else state
