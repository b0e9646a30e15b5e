"""mammoshape link"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError


def link(
    results: Annotated[Path, typer.Argument(metavar="DIR")],
    lesions: Annotated[list[str] | None, typer.Argument(metavar="[LESION]...")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="LESION", help="Link to this one, not the proposed one.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Confirm every proposed link.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Part each lesion's latest exam from the others.")
    ] = False,
) -> None:
    """Confirm that lesions are those of an earlier exam, and give their change in size.

    Without a lesion, list the links that are proposed.
    """
    from mammoshape.cohort.layout import REPORT_FILE
    from mammoshape.cohort.linking import LinkEditor

    if every and (lesions or undo):
        raise InputError("--all confirms every proposed link, so give it no lesion and no --undo.")
    if to and (undo or len(lesions or ()) != 1):
        raise InputError("--to needs exactly one lesion to link, and does not go with --undo.")
    if undo and not lesions:
        raise InputError("--undo needs the lesions whose latest link to take back.")
    links = LinkEditor(results)
    proposed = links.proposed()
    names = [mark.id for (_, mark), _ in proposed] if every else lesions
    if not names:
        for (view, mark), earlier in proposed:
            print(common.printable(f"{mark.lesion} of {view.date} may be {earlier}"))
        common.tell("Name those that you confirm." if proposed else "No link is proposed.")
        return
    masses = [links.mass_of(name) for name in names]  # first, since a link renames lesions
    for name, mass in zip(names, masses, strict=True):
        try:
            if undo:
                links.undo(mass)
            else:
                links.confirm(mass, to)
        except InputError as error:
            if not every:
                raise
            common.tell(f"Left {name}: {error}")
    changes = [
        f"{row['lesion']}, since {row['earlier_date']}: {row['size_change']}"
        for row in links.save()
        if "size_change" in row
    ]
    if undo:
        changes = [f"Parted the latest exam from {', '.join(names)}."]
    for line in dict.fromkeys(changes):  # a lesion's views say the same
        print(common.printable(line))
    if (links.folder / REPORT_FILE).exists():
        common.tell("Run `mammoshape report` again to bring its pages up to date.")
