"""Finding masses without a box: by a search of the whole image, or by one click."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated

from magicgui.widgets import Container, Label, Widget

from mammoshape.detection import NOTHING_FOUND
from mammoshape.errors import InputError
from mammoshape.exam.boxes import Placed
from mammoshape.exam.suggestions import Suggestion, dismissed, search
from mammoshape.exam.view import View
from mammoshape.export.style import suggestion_caption
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.binding.tile import Tile
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.click_tool import ClickTool
from mammoshape.plugin.parts.controls import count, plain_label, row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.prompts import Point

NO_SUGGESTION = "No suggestion is waiting."
_SLIDER = {
    "widget_type": "FloatSlider",
    "min": 0,
    "max": 1,
    "step": 0.01,
    "tooltip": "The least probability of a mass that is suggested. Lower it to see more.",
}


class Finder:
    """`decisions` holds the controls for suggestions, and shows once the image was searched.

    In the reading room, the suggestions are those of all views in sight.
    """

    def __init__(self, panel: Panel, tile: Callable[[], Tile]) -> None:
        self._panel, self._tile, self._suggestions = panel, tile, panel.editor.suggestions
        self.find = panel.button("Find masses", "Search the image, or this slice.", self._find)
        self.click = ClickTool(
            panel,
            "Click mass",
            "Click the middle of a mass to outline it, or a suggestion to accept it.",
            panel.binding.own_masses,
            self._masses_in_sight,
            self._clicked,
        ).button
        self.least = panel.form(self._set_threshold, live=True)["least"]
        self.least.native.setToolTip(self.least.tooltip)  # magicgui leaves its number without
        self.chosen = panel.drop_down(self._choose, self._choices)
        self.accept = panel.button("Accept", "Outline this one as a mass.", self.accept_chosen)
        self.dismiss = panel.button("Dismiss", "This one is no mass.", self.dismiss_chosen)
        self.accept_all = panel.button("Accept all", "Outline each one on show.", self._accept_all)
        self.state, self.slider = plain_label(), row(Label(value="From p(mass)"), self.least)
        self._buttons = row(self.chosen, self.accept, self.dismiss, self.accept_all)
        parts = [self.state, self.slider, self._buttons]
        self.decisions: Container[Widget] = Container(widgets=parts, labels=False, visible=False)
        self.decisions.margins = (0, 0, 0, 0)
        self.decisions.native.layout().setSpacing(2)
        panel.watch(self._refresh)

    def waiting(self) -> list[tuple[str, Suggestion]]:
        """Each with its view's id: view by view, and on each the likeliest first."""
        return self.waiting_on(self._tiles())

    def waiting_on(self, tiles: Sequence[Tile]) -> list[tuple[str, Suggestion]]:
        return [(x.view_id, each) for x in tiles for each in self._suggestions.shown(x.view)]

    def accept_chosen(self) -> None:
        tile, chosen = self._the_chosen()
        self._outline(tile, [Placed(chosen.detection, chosen.frame)])

    def dismiss_chosen(self) -> None:
        tile, chosen = self._the_chosen()
        self._panel.editor.change(
            tile.view_id, lambda view: dismissed(view, [chosen]), self._panel.say
        )
        self._panel.say(f"Dismissed {chosen.name}. Undo brings it back.")

    def _tiles(self) -> list[Tile]:
        if self._panel.session.exam_browser.tile:
            return [tile for tile in self._panel.session.exam_browser.tiles if tile.anchor.visible]
        return [tile] if (tile := self._open_tile()) else []

    def _open_tile(self) -> Tile | None:
        return self._panel.binding.tiles.get(self._panel.scene.image)

    def _masses_in_sight(self) -> MarksLayer:
        tile = self._tile()
        self._panel.scene.show(tile.anchor)
        tile.masses().layer.visible = True
        return tile.masses()

    def _choices(self) -> list[tuple[str, str]]:
        tiles = self._tiles()
        names = {tile.view_id: f"{tile.anchor.name}: " if len(tiles) > 1 else "" for tile in tiles}
        return [
            (names[view_id] + suggestion_caption(x.name, x.detection.p_mass), _code((view_id, x)))
            for view_id, x in self.waiting()
        ]

    def _find(self) -> None:
        tile = self._tile()
        view_id, frame, editor = tile.view_id, tile.frame, self._panel.editor
        editor.refuse_if_blind(view_id)
        self._panel.scene.show(tile.anchor)

        def undismissed(view: View) -> View:
            return replace(view, dismissed=tuple(x for x in view.dismissed if x[0] != frame))

        def job() -> Job:
            done = yield functools.partial(search, editor.view(view_id), frame)
            self._panel.workspace.commit(undismissed(editor.view(view_id)))
            self._suggestions.store(done)
            self._panel.say(*done.warnings)

        self._panel.run_job(job())

    def _set_threshold(self, least: Annotated[float, _SLIDER]) -> None:
        self._suggestions.set_threshold(least)

    def _choose(self, suggestion: Annotated[str, {"tooltip": "The likeliest is first."}]) -> None:
        self._suggestions.choose(next((x for x in self.waiting() if _code(x) == suggestion), None))

    def _the_chosen(self) -> tuple[Tile, Suggestion]:
        if (chosen := self._keep_one_chosen()) is None:
            raise InputError(NO_SUGGESTION)
        tile = self._panel.binding.tile_of(chosen[0])
        assert tile is not None
        return tile, chosen[1]

    def _accept_all(self) -> None:
        for tile in self._tiles():
            if shown := self._suggestions.shown(tile.view):
                self._outline(tile, [Placed(each.detection, each.frame) for each in shown])

    def _clicked(self, point: Point, frame: int | None) -> None:
        tile = self._tile()
        here = [x.detection for x in self._suggestions.shown(tile.view) if x.frame == frame]
        hit = [each for each in here if each.box.holds(point.x, point.y)]
        self._outline(tile, [Placed(min(hit, key=lambda x: x.box.area, default=point), frame)])

    def _outline(self, tile: Tile, shapes: Sequence[Placed]) -> None:
        if tile.anchor is not self._panel.scene.image:
            self._panel.scene.show(tile.anchor)

        def job() -> Job:
            done = yield from tile.boxing(lambda boxing: boxing.add(shapes))
            outlined = f"Outlined {count(len(done.outlined))}." if done.outlined else ""
            self._panel.say(outlined, *done.messages(), *self._panel.editor.doubts_of(done))
            if done.outlined:
                yield from tile.getting_layers()
            else:  # a key that follows must not go to the mass before
                tile.select(done.view.last_number + 1)

        self._panel.editor.edit_queue.start(job(), self._panel.say)

    def _keep_one_chosen(self) -> tuple[str, Suggestion] | None:
        waiting, chosen = self.waiting(), self._suggestions.chosen
        if chosen not in waiting:
            current = self._open_tile()
            here = [each for each in waiting if current and each[0] == current.view_id]
            chosen = next(iter(here or waiting), None)
            self._suggestions.choose(chosen)
        return chosen

    def _refresh(self) -> None:
        tiles, waiting, chosen = self._tiles(), self.waiting(), self._keep_one_chosen()
        frames = {frame for tile in tiles for frame in self._suggestions.searched_frames(tile.view)}
        self.decisions.native.setVisible(bool(frames))
        if not frames:
            return
        with self.least.changed.blocked():
            self.least.value = self._suggestions.threshold
        self._buttons.native.setVisible(bool(waiting))
        with self.chosen.changed.blocked():
            if self.chosen.choices != tuple(code for _, code in self._choices()):
                self.chosen.native.clear()  # magicgui would put one that returns last
                self.chosen.reset_choices()
            if chosen and _code(chosen) in self.chosen.choices:
                self.chosen.value = _code(chosen)
        if waiting:
            state = (
                f"{count(len(waiting), 'suggestion', 'suggestions')}. Only what you accept is kept."
            )
        elif any(tile.view.masses or self._suggestions.any_found(tile.view) for tile in tiles):
            state = "No suggestion is left. The search can miss masses."
        else:
            state = NOTHING_FOUND
        slices = ", ".join(map(str, sorted(frame for frame in frames if frame is not None)))
        self.state.value = f"Searched only slice {slices}. {state}" if slices else state


def _code(waiting: tuple[str, Suggestion]) -> str:
    """As text, which Qt hands back unchanged."""
    return f"{waiting[0]} {waiting[1].name}"
