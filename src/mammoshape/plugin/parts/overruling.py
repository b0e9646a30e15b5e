"""The button by which a person says that a declined mass is one after all."""

from collections.abc import Callable

from magicgui.widgets import PushButton

from mammoshape.doubts import can_be_overruled
from mammoshape.exam import edits
from mammoshape.exam.mark import Mark
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.parts.panel import Panel


def overrule_button(panel: Panel, masses: Callable[[], MarksLayer | None]) -> PushButton:
    """It shows only while such a mass is selected."""

    def declined() -> Mark | None:
        if not (layer := masses()) or not (marks := layer.marks):
            return None
        mark = layer.mark_to_act_on() if len(marks) == 1 else marks.get(layer.layer.selected_label)
        finding = panel.workspace.finding(layer.view, mark) if mark else None
        is_declined = finding and finding.model and any(map(can_be_overruled, finding.doubts))
        return mark if is_declined else None

    def overrule() -> None:
        if (mark := declined()) and (layer := masses()):
            panel.editor.change(
                layer.view_id, lambda view: edits.overruled(view, mark.id), panel.say
            )
            panel.say(f"Mass {mark.number} gets a diagnosis, and its results say that you asked.")

    tooltip = "Diagnose it although the networks see no mass. This is recorded with its results."
    button = panel.button("It is a mass", tooltip, overrule)
    button.hide()
    panel.watch(lambda: button.native.setVisible(declined() is not None))
    return button
