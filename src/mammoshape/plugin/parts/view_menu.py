"""The keys that change how the images are shown, and a menu with the same for the mouse."""

from collections.abc import Callable

from magicgui.widgets import PushButton
from qtpy.QtGui import QAction  # type: ignore[attr-defined]
from qtpy.QtWidgets import QMenu, QTextBrowser

from mammoshape.plugin.parts.controls import popup
from mammoshape.plugin.parts.hotkeys import Holding, Hotkey, keys_page
from mammoshape.plugin.parts.panel import Panel


class ViewMenu:
    def __init__(self, panel: Panel) -> None:
        self._panel, aids, contrast_and_zoom = (
            panel,
            panel.session.aids,
            panel.session.contrast_and_zoom,
        )
        self.button: PushButton = panel.button(
            "View", "Zoom, window, calipers, and the list of all keys.", lambda: None
        )
        self._menu = QMenu(panel.native)
        self.button.native.setMenu(self._menu)
        page = QTextBrowser()
        page.setHtml(keys_page())
        self.keys = popup(panel.native, "Mammoshape's keys", page, (520, 680))
        self._end = self._menu.addSeparator()
        self._menu.addAction("All keys", self.keys.show)
        self.add("Zoom to the mass", Hotkey.ZOOM, contrast_and_zoom.toggle_zoom)
        self.add(
            "Next window preset",
            Hotkey.PRESET,
            lambda: panel.run_job(contrast_and_zoom.cycling_presets()),
        )
        self.add("Invert", Hotkey.INVERT, contrast_and_zoom.invert)
        self.add("Calipers", Hotkey.CALIPERS, aids.toggle_calipers)
        self._holding = Holding(panel.native, lambda: aids.veil(False))
        panel.bind(Hotkey.HIDE, self._hide)

    def add(self, text: str, key: Hotkey, action: Callable[[], object]) -> None:
        def act() -> None:
            self._panel.say("")
            action()

        entry = QAction(f"{text}\t{key.shown}", self._menu)
        entry.triggered.connect(lambda: self._panel.attempt(act))
        self._menu.insertAction(self._end, entry)
        self._panel.bind(key, act)

    def _hide(self) -> None:
        self._panel.session.aids.veil(True)
        self._holding.start()
