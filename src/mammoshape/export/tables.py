"""Findings as a table."""

from mammoshape.export.formats import Findings
from mammoshape.io.tables import Row, columns_of, table_bytes


def findings_csv(findings: Findings) -> bytes:
    rows = _rows(findings)
    return table_bytes(columns_of(rows), rows)


def findings_xlsx(findings: Findings) -> bytes:
    from mammoshape.io.spreadsheets import workbook_bytes  # openpyxl is slow to import

    rows = _rows(findings)
    return workbook_bytes(columns_of(rows), rows)


def _rows(findings: Findings) -> list[Row]:
    return [{"id": name, **finding.row()} for name, finding in findings.items()]
