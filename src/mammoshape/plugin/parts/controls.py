"""Small controls and layouts that all widgets use."""

from collections.abc import Sequence
from pathlib import Path

from magicgui.widgets import ComboBox, Container, Label, Widget
from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

_LABEL_WIDTH = 66


class Tabs(QTabWidget):
    def hasHeightForWidth(self) -> bool:
        """Or a tab with wrapping text would ask for more room than is left, and scroll the rest."""
        return False


def form(fields: Sequence[Widget]) -> QFormLayout:
    form = QFormLayout()
    form.setVerticalSpacing(4)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for field in fields:
        label = QLabel(field.label)
        label.setMinimumWidth(_LABEL_WIDTH)
        form.addRow(label, field.native)
    return form


def page(fields: Sequence[Widget], *below: Widget) -> QScrollArea:
    """A scrolling page of labelled fields and other widgets."""
    content, scroller = QWidget(), QScrollArea()
    layout = QVBoxLayout(content)
    layout.setAlignment(Qt.AlignmentFlag.AlignTop)
    layout.setSpacing(4)
    layout.setContentsMargins(6, 4, 6, 2)
    layout.addLayout(form(fields))
    for widget in below:
        layout.addWidget(widget.native)
    scroller.setWidget(content)
    scroller.setWidgetResizable(True)
    scroller.setFrameShape(QScrollArea.Shape.NoFrame)
    return scroller


def column(*widgets: QWidget) -> QWidget:
    """The last one takes the room that is left."""
    content = QWidget()
    layout = QVBoxLayout(content)
    layout.setContentsMargins(2, 4, 2, 0)
    for widget in widgets:
        layout.addWidget(widget)
    layout.setStretchFactor(widgets[-1], 1)
    return content


def popup(parent: QWidget, title: str, content: QWidget, size: tuple[int, int]) -> QDialog:
    """A small window of its own, which is hidden until it is asked for."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.resize(*size)
    QVBoxLayout(dialog).addWidget(content)
    return dialog


def ask_for_file(parent: QWidget | None, title: str, kinds: str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", kinds)
    return Path(name) if name else None


def link_to(dialog: QDialog, text: str) -> Label:
    label = Label(value=f'<a href="#" style="color: #3D9BE9">{text}</a>')
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.LinksAccessibleByMouse)
    label.native.setOpenExternalLinks(False)
    label.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    label.native.linkActivated.connect(dialog.show)
    return label


def ink_of(viewer: ViewerModel) -> QColor:
    return QColor(get_theme(viewer.theme).text.as_hex())


def plain_label(text: str = "") -> Label:
    """A wrapping label that never reads layer names or model cards as HTML."""
    label = Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.native.setWordWrap(True)
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.native.setSizePolicy(policy)
    return label


def narrow(box: ComboBox) -> ComboBox:
    """A long layer or file name must not widen the dock."""
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def row(*widgets: Widget, label: str = "") -> Container[Widget]:
    container = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def count(number: int, one: str = "mass", many: str = "masses") -> str:
    return f"{number} {one if number == 1 else many}"
