"""A run of `analyze`, and what it tells the user: the verdicts first."""

from pathlib import Path

from mammoshape.cli import common, printout
from mammoshape.cohort.analysis import analyzed
from mammoshape.cohort.folder import why_skipped
from mammoshape.cohort.layout import UNFINISHED
from mammoshape.cohort.pseudonyms import key_file
from mammoshape.cohort.results_table import ResultsTable
from mammoshape.cohort.searching import SearchSettings
from mammoshape.cohort.settings import Settings
from mammoshape.cohort.sources import CohortSource
from mammoshape.diagnosis import RESEARCH_ONLY
from mammoshape.export.style import counted
from mammoshape.finding import FOR_PROGRAMS, for_the_screen
from mammoshape.io.files import OutputFolder


def run(
    source: CohortSource,
    settings: Settings,
    out: Path | None,
    search: SearchSettings | None,
    *,
    pseudonyms: bool = False,
    show_features: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> bool:
    """Analyse and print. Returns whether every row and image succeeded."""
    common.tell_some(source.notes)
    folder = OutputFolder(out) if out else None
    lines = []
    with (
        common.progress() as progress,
        analyzed(
            source,
            settings,
            folder,
            search=search,
            pseudonyms=pseudonyms,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        ) as table,
    ):
        has_results = len(table.failures) < len(table)
        if search:
            lines = printout.of_searches(table)
        elif source.path is None and has_results:
            lines = printout.of_given_masses(table)
        features = list(map(for_the_screen, table)) if show_features and has_results else []
    for line in lines:
        print(common.printable(line))
    if features:
        print()
        rows = [row | {"image": Path(str(row["image"])).name} for row in features]
        common.print_table([name for name in table.columns if name not in FOR_PROGRAMS], rows)

    warned, unread = (
        [f"{view.name}: {row[column]}" for view, row in table.images if row.get(column)]
        for column in ("warning", "error")
    )
    for messages in (warned, unread, table.failures, table.unexported):
        common.tell_some(messages)
    if folder:
        common.tell(*_summary(table, len(unread), folder.root))
        common.tell_of_files(folder)
        if pseudonyms or source.key:
            common.tell(f"The key to the pseudonyms is {key_file(folder.root)}. Do not share it.")
        if (unfinished := folder.root / UNFINISHED).exists():
            common.tell(f"{unfinished} holds another command's progress. Repeat that to finish it.")
    common.tell(*table.unfamiliar, RESEARCH_ONLY)
    return not (unread or table.failures or table.unexported)


def _summary(table: ResultsTable, unread: int, out: Path) -> list[str]:
    failed, lines = len(table.failures), []
    if images := len(table.images):
        lines.append(f"Searched {images - unread} of {counted(images, 'image')}; {unread} failed.")
    if table.skipped:
        lines.append(why_skipped(table.skipped))
    nameless = sum(not view.person for view, _ in table.images)
    if nameless and images > 1:
        lines.append(
            f"Not joined with any other, as the patient is unknown: {counted(nameless, 'image')}."
        )
    resumed = f" {table.resumed} were done before." if table.resumed else ""
    lines.append(f"Scored {len(table) - failed} of {len(table)} masses; {failed} failed.{resumed}")
    if table.lost_links:
        lost = counted(table.lost_links, "link")
        lines.append(f"This run lacks {lost} to earlier exams that the last one had.")
    if table.has_proposals:
        lines.append(f"Some lesions may be those of an earlier exam: see `mammoshape link {out}`.")
    return lines
