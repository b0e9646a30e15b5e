"""The selected mass in a few lines."""

from napari.layers import Labels

from mammoshape.export.style import chance
from mammoshape.plugin.canvas.layers import peek
from mammoshape.plugin.canvas.results import diagnoses_of, marks_of


def summary_of(layer: Labels, label: int) -> str:
    if (result := diagnoses_of(layer).get(label)) is None:
        return "Click a mass, or its row." if diagnoses_of(layer) else ""
    values = result.values
    lines = [f"Mass {label}: {values['prediction']}, {chance(values['p_malignant'])}"]
    if model := peek(layer, "model"):
        lines[0] += f", threshold {model.threshold:.2f}"
    joint = (peek(layer, "joint") or {}).get(marks_of(layer, label).get("lesion"))
    if joint is not None:
        lines.append(f"With its other view: {chance(joint)}")
    for unit in ("mm", "px"):
        if size := values.get(f"max_diameter_{unit}"):
            shape = "circularity {circularity:.2f}, spiculation {spiculation_index:.2f}"
            lines.append(f"{size:.1f} {unit} across, {shape.format_map(values)}")
    if "suggested_shape" in values:
        lines.append(f"Likely {values['suggested_shape']} and {values['suggested_margin']}")
    return "\n".join([*lines, *result.warnings])
