"""Findings as a table."""

from mammoshape.export.formats import Findings
from mammoshape.io.spreadsheets import workbook_bytes
from mammoshape.io.tables import Row, columns_of, table_bytes


def findings_csv(findings: Findings) -> bytes:
    return table_bytes(columns_of(rows := _rows(findings)), rows)


def findings_xlsx(findings: Findings) -> bytes:
    return workbook_bytes(columns_of(rows := _rows(findings)), rows)


def _rows(findings: Findings) -> list[Row]:
    return [{"id": name, **finding.row()} for name, finding in findings.items()]
