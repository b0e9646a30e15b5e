"""Review: step through a cohort, and accept, correct or reject each outline."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from qtpy.QtGui import QKeySequence, QShortcut  # type: ignore[attr-defined]
from qtpy.QtWidgets import QFileDialog

from mammoshape.cohort.review import REJECTED, Review
from mammoshape.cohort.tables import Cohort, open_cohort
from mammoshape.errors import InputError
from mammoshape.io import read_image, read_mask
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Row
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Mass, masses_by_label
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.outlines import is_automatic
from mammoshape.plugin.canvas.results import results_of
from mammoshape.plugin.files.sources import corners, image_layer
from mammoshape.plugin.parts.controls import plain_label, row
from mammoshape.plugin.parts.mass_panel import Scene
from mammoshape.plugin.parts.scatter import Scatter
from mammoshape.plugin.widgets.analyze import AnalyzeWidget

_OPEN = "Open a manifest, or the results.csv of a run."


class ReviewWidget(AnalyzeWidget):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        self.review: Review | None = None
        self.rows: list[Row] = []
        self.current = -1
        self._order: list[int] = []
        self._shown: Any = None
        self._saved_outline: str | None = None
        self._loader, self._saver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._loading: dict[Case, Future[tuple[Mammogram, Mass | None]]] = {}
        super().__init__(napari_viewer, _OPEN)

    def build(self) -> None:
        self.open = self.button("Open", _OPEN, self._ask_for_cohort)
        self.order = ComboBox(
            choices=["manifest order", "highest probability", "most doubtful"],
            tooltip="The order of the cases.",
        )
        self.position = plain_label()
        self.previous = self._keyed("Previous", "Go back one case", "PgUp", lambda: self._step(-1))
        self.next = self._keyed("Next", "Go to the next case", "PgDown", lambda: self._step(1))
        self.accept = self._keyed("Accept", "Keep this outline, and go on", "Alt+A", self._accept)
        self.reject = self._keyed("Reject", "Leave this case out, and go on", "Alt+R", self._reject)
        self.benign, self.malignant = (
            self._keyed(
                name,
                f"Label it {name.lower()}",
                f"Alt+{name[0]}",
                functools.partial(self._decide, label=name.lower()),
            )
            for name in ("Benign", "Malignant")
        )
        steps = row(self.previous, self.next, self.accept, self.reject)
        labels = row(self.benign, self.malignant, self.edit)
        self.lay_out(
            [row(self.order, self.open, label="Cohort")],
            self.position,
            steps,
            labels,
            self.tools.row,
        )
        self.add(self.summary)
        self.scatter = Scatter(self.viewer, self.go_to)
        self.tabs.addTab(self.scatter, "Cohort")
        self.tabs.addTab(self.table, "Table")
        self.order.changed.connect(self._reorder)

    def _keyed(self, text: str, tooltip: str, key: str, action: Any) -> Any:
        button = self.button(text, f"{tooltip} ({key}).", lambda: self.when_idle(action))
        QShortcut(QKeySequence(key), self.native).activated.connect(button.native.click)
        return button

    def adopt_open_image(self) -> None:
        self.image.value = self._shown if self._shown in self.viewer.layers else None

    def _ask_for_cohort(self) -> None:
        if name := QFileDialog.getOpenFileName(
            self.native, _OPEN, "", "Tables (*.csv *.xlsx *.tsv *.txt)"
        )[0]:
            self.open_cohort(Path(name))

    def open_cohort(self, path: Path) -> None:
        progress = self.cancellable_progress()

        def then(cohort: Cohort) -> None:
            self._leave()
            folder = cohort.review_folder
            try:
                folder.mkdir(exist_ok=True)
            except OSError:
                if not (
                    name := QFileDialog.getExistingDirectory(
                        self.native, "Where shall the review be saved?"
                    )
                ):
                    raise InputError(
                        f"{folder} cannot be made, so the review could not be saved."
                    ) from None
                folder = Path(name) / folder.name
            self.review, self.rows, self.segmenter = (
                Review(cohort.cases, folder),
                cohort.rows,
                cohort.segmenter,
            )
            self._hint = ""  # between cases there is no image, and nothing to open
            self.scatter.show_rows(self.rows)
            if cohort.model:
                self.choice.restore(cohort.model)
            self._sort()
            order = self._order
            self.go_to(next((i for i in order if not self._review.status(i)), order[0]))

        self.say("Analysing the cohort.")
        self.in_background(lambda: open_cohort(path, progress), then, [])

    @property
    def _review(self) -> Review:
        if self.review is None:
            raise InputError(_OPEN)
        return self.review

    def _sort(self) -> None:
        """The order then stays, so that a correction cannot move a case past the reader."""
        threshold = self.choice.model.card.threshold

        def rank(index: int) -> tuple[float, ...]:
            row = self.rows[index]
            p = float(row.get("p_malignant", -1))
            if self.order.value == "most doubtful":
                return not (row.get("warning") or row.get("error")), abs(p - threshold)
            return (-p,) if self.order.value == "highest probability" else ()

        self._order = sorted(range(len(self.rows)), key=rank)

    def _reorder(self) -> None:
        self._sort()
        if self._order:
            self.go_to(self._order[0])

    def _step(self, by: int) -> None:
        order = self._order if self._review else []
        place = order.index(self.current) + by
        if 0 <= place < len(order):
            self.go_to(order[place])
        else:
            self._save_corrections()
            end = "last" if by > 0 else "first"
            self.say(f"This is the {end} case. The review is in {self._review.folder}.")

    def go_to(self, index: int) -> None:
        self._leave()
        order, cases = self._order, self._review.cases
        wanted = [cases[i] for i in order[order.index(index) :][:2]]  # this case, and the next
        self._loading = {
            case: self._loading.get(case) or self._loader.submit(self._read_case, case)
            for case in wanted
        }
        self.current = index
        self._show_position()
        self.in_background(self._loading[cases[index]].result, self._show_case, [])

    def _read_case(self, case: Case) -> tuple[Mammogram, Mass | None]:
        if case.problem or case.image is None:
            raise InputError(case.problem or "This case has no image.")
        self._saver.submit(int).result()  # its mask may still be on its way to the disk
        image = read_image(case.image, frame=case.frame, spacing=case.spacing)
        return image, read_mask(case.mask, image, case.outline) if case.mask else None

    def _show_case(self, loaded: tuple[Mammogram, Mass | None]) -> None:
        (pixels, mass), case = loaded, self._review.cases[self.current]
        self._shown = image = self.show_image(image_layer(pixels, case.id))
        labels, boxes = layers.new_masses(image), layers.new_boxes(image)
        if mass:
            labels.data[mass.indices()] = 1
        elif case.box:
            boxes.add_rectangles(corners(case.box))
        self._saved_outline = mass.fingerprint() if mass else None
        for layer in (labels, boxes):
            layers.add_companion(self.viewer, layer)
        layers.zoom_to(self.viewer, image, mass.box if mass else case.box)
        self.later(lambda: setattr(self.viewer.layers.selection, "active", labels))

    def _leave(self) -> None:
        self._save_corrections()
        shown = [x for x in self.viewer.layers if layers.image_of(self.viewer, x) is self._shown]
        layers.remove(self.viewer, shown)
        self._shown = None

    def _outline_now(self) -> tuple[Mass | None, bool]:
        """The case's outline, and whether it is the segmenter's own for the manifest's box."""
        labels = self._shown and layers.companion(self.viewer, self._shown, "masses")
        masses = masses_by_label(labels.data) if labels else {}
        if not masses:
            return None, False
        label = labels.selected_label if labels.selected_label in masses else max(masses)
        return masses[label], is_automatic(
            labels, label, masses[label], self._review.cases[self.current].box
        )

    def _save_corrections(self) -> None:
        mass, automatic = self._outline_now()
        if (
            mass
            and mass.fingerprint() != self._saved_outline
            and (self._saved_outline or not automatic)
        ):
            self._decide(mass, review="corrected")

    def show_results(self, scene: Scene) -> None:
        super().show_results(scene)
        self._save_corrections()
        result = results_of(scene.layer, self.part).get(scene.layer.selected_label)
        if result and self._shown and self._review.status(self.current) == "corrected":
            self.rows[self.current] |= result.values | {"warning": " ".join(result.warnings)}
            self.scatter.redraw()

    def _accept(self) -> None:
        self._save_corrections()
        if (mass := self._outline_now()[0]) is None:
            raise InputError("There is no outline to accept." if self.review else _OPEN)
        self._decide(
            mass,
            review="corrected" if self._review.status(self.current) == "corrected" else "accepted",
        )
        self._step(1)

    def _reject(self) -> None:
        self._save_corrections()
        self._decide(review=REJECTED)
        self._step(1)

    def _decide(self, mass: Mass | None = None, **cells: str) -> None:
        review = self._review
        review.decide(self.current, mass=mass, **cells)
        masks = {}
        if mass and (path := review.cases[self.current].mask):
            masks, self._saved_outline = {path: mass}, mass.fingerprint()
        self.report_failure(self._saver.submit(review.save, list(review.cases), masks))
        self._show_position()

    def _show_position(self) -> None:
        review, order = self._review, self._order
        case, done = review.cases[self.current], sum(bool(review.status(i)) for i in order)
        self.position.value = (
            f"{order.index(self.current) + 1} of {len(order)} ({done} reviewed): {case.id}\n"
            f"{review.status(self.current) or 'not reviewed'}; label: {case.label or 'none'}"
        )
        self.scatter.plot.mark([self.current])

    def wait_until_saved(self) -> None:
        self._saver.submit(int).result()
