"""A notebook as one Python module, line for line."""

import json
from typing import NamedTuple

from lcel.check import magics, syntax
from lcel.check.syntax import Fault


class CellLine(NamedTuple):
    """Where a line came from. Cells and lines count from 1, and text cells count too."""

    cell: int
    line: int
    shift: int


class Notebook(NamedTuple):
    """The code of all cells, the origin of each line, and the faults of cells that are left out."""

    text: str
    origins: list[CellLine]
    faults: list[Fault]


def read(saved: bytes) -> Notebook:
    """Raises `ValueError` if this is no notebook."""
    lines: list[str] = []
    origins: list[CellLine] = []
    faults: list[Fault] = []
    for number, cell in enumerate(_python_cells(saved), 1):
        source = _code(cell, number)
        code = magics.as_python(source) if source else []
        texts = [each.text for each in code]
        if fault := syntax.fault("\n".join(texts)):
            within_cell = min(max(fault.line, 1), len(texts))
            faults.append(Fault(len(lines) + within_cell, fault.reason))
            texts = [""] * len(texts)
        lines += texts
        origins += [CellLine(number, line, each.shift) for line, each in enumerate(code, 1)]
    return Notebook("\n".join(lines), origins, faults)


def _python_cells(saved: bytes) -> list[object]:
    if not saved.strip():  # So an editor leaves a new notebook.
        return []
    try:
        notebook = json.loads(saved)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, as a notebook must be ({error})") from error
    match notebook:
        case {"metadata": metadata} if not _is_python(_language(metadata)):
            return []
        case {"cells": [*cells]}:
            return cells
    raise ValueError("it has no list of cells. Save it in notebook format 4")


def _language(metadata: object) -> str:
    """The language that a notebook or a cell declares."""
    match metadata:
        case {"kernelspec": {"language": str(name)}} if name:
            return name
        case {"language_info": {"name": str(name)}} | {"vscode": {"languageId": str(name)}} if name:
            return name
    return "python"


def _is_python(language: str) -> bool:
    # An editor writes "plaintext" when no kernel was chosen.
    return "python" in language.lower() or language.lower() in ("plaintext", "pyspark")


def _code(cell: object, number: int) -> str:
    match cell:
        case {"metadata": metadata} if not _is_python(_language(metadata)):
            return ""
        case {"cell_type": "code", "source": str(source)}:
            return source
        case {"cell_type": "code", "source": [*parts]} if all(isinstance(x, str) for x in parts):
            return "".join(parts)
        case {"cell_type": str(kind)} if kind != "code":
            return ""
    raise ValueError(f"its cell {number} is not a cell of notebook format 4")
