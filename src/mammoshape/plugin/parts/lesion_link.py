"""The field that says that two masses are views of one lesion."""

from collections.abc import Callable
from typing import Annotated

from mammoshape.exam import lesions
from mammoshape.exam.mark import OWN
from mammoshape.exam.opinions import pooled
from mammoshape.exam.view import MarkKey
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.parts.panel import Panel

_TOOLTIP = "This mass in the other view. Both then get a joint probability."


class LesionLink:
    """A choice is a mark's key as text, which Qt hands back unchanged."""

    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer | None]) -> None:
        self._panel, self._masses = panel, masses
        self.field = panel.drop_down(self._link, self._choices, self._partner)
        panel.watch(lambda: self.field.native.setEnabled(len(self.field.choices) > 1))

    def _selected(self) -> MarkKey | None:
        masses = self._masses()
        if masses and (selection := masses.selection):
            return masses.view_id, selection[1].id
        return None

    def _choices(self) -> list[tuple[str, str]]:
        choices, key = [("no other view", "")], self._selected()
        for tile in self._panel.binding.tiles.values():
            if key is None or tile.view_id == key[0]:
                continue
            for mark in tile.view.masses:
                place = tile.anchor.name
                if mark.group in tile.groups and mark.group != OWN:
                    place += f" ({tile.groups[mark.group].layer.name})"
                if mark.mass:
                    choices.append((f"mass {mark.number} in {place}", f"{tile.view_id} {mark.id}"))
        return choices

    def _partner(self) -> str:
        key, views = self._selected(), [tile.view for tile in self._panel.binding.tiles.values()]
        partners = lesions.partners(views, key) if key else []
        return next((f"{view.id} {mark.id}" for view, mark in partners), "")

    def _link(self, other: Annotated[str, {"label": "Same as", "tooltip": _TOOLTIP}]) -> None:
        if (key := self._selected()) is None:
            return
        workspace, views = self._panel.workspace, self._panel.workspace.views
        view_id, _, mark_id = other.partition(" ")
        if not other:
            changed = lesions.linked(views, key, None)
        elif views[view_id].date == views[key[0]].date:
            changed = lesions.linked(views, key, (view_id, mark_id))
        else:
            changed = lesions.merged(views, key, (view_id, mark_id))
        if key[0] in self._panel.session.cohort.room.films:  # both get what the reader said of one
            changed = pooled(views, changed, key)
        workspace.commit(*changed)
        if other:
            workspace.request((view_id, views[view_id].mark(mark_id).group), diagnosis=True)
