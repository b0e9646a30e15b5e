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
        str | None, typer.Option(metavar="LESION", help="The earlier one. By default the proposed.")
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
    from mammoshape.cohort.linking import Links

    if (every and (lesions or undo)) or (to and (undo or len(lesions or ()) != 1)):
        raise InputError("Give lesions or --all. --to takes one lesion, and --undo any.")
    links = Links(results)
    proposed = links.proposed()
    names = [mark.id for (_, mark), _ in proposed] if every else lesions
    if not names:
        for (view, mark), earlier in proposed:
            print(common.printable(f"{mark.lesion} of {view.date} may be {earlier}"))
        common.tell("Name those that you confirm." if proposed else "No link is proposed.")
        return
    for name, mass in [(name, links.mass_of(name)) for name in names]:  # a link changes names
        try:
            if undo:
                links.undo(mass)
            else:
                links.confirm(mass, to)
        except InputError as error:
            if not every:
                raise
            common.tell(f"Left {name}: {error}")
    changes = {
        f"{row['lesion']}, since {row['earlier_date']}: {row['size_change']}": None
        for row in links.save()
        if "size_change" in row
    }
    for line in [f"Parted the latest exam from {', '.join(names)}."] if undo else changes:
        print(common.printable(line))
    if (links.folder / REPORT_FILE).exists():
        common.tell("Run `mammoshape report` again to bring its pages up to date.")
