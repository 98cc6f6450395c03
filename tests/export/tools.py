"""Runs exported text for real: in Python, through gcc, and in LibreOffice."""

import os
import re
import shutil
import subprocess
import warnings

import numpy as np
import openpyxl
import pytest

C_FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def tool(name):
    path = shutil.which(name)
    if not path and os.environ.get("CI"):
        pytest.fail(f"{name} must be installed in CI")
    return path or pytest.skip(f"{name} is not installed")


def in_python(texts, points, folder=None):
    """`points` has, for each text, a column for each variable."""
    values = []
    for text, columns in zip(texts, points, strict=True):
        names = {}
        with warnings.catch_warnings(action="error"):
            exec(text, names)
            values.append(names["model"](*columns))
    return values


def in_c(texts, points, folder):
    """All in one program, in which each text has names of its own."""
    parts, calls = ["#include <stdio.h>"], []
    for at, (text, columns) in enumerate(zip(texts, points, strict=True)):
        own = ("model", "faddeeva_real", "table")
        parts += [f"#define {name} {name}{at}" for name in own]
        parts += [text, *(f"#undef {name}" for name in own)]
        cast = "(float)" if "float model" in text else ""
        for row in np.transpose(columns).tolist():
            arguments = ", ".join(f"{cast}{value!r}" for value in row)
            calls.append(f'printf("%.17g\\n", (double)model{at}({arguments}));')
    source, program = folder / "model.c", folder / "model.exe"
    source.write_text("\n".join([*parts, "int main(void) {", *calls, "return 0; }\n"]), "utf-8")
    built = subprocess.run(
        [tool("gcc"), *C_FLAGS, source, "-o", program, "-lm"], capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr[:3000]
    printed = subprocess.run([program], capture_output=True, check=True).stdout.split()
    return _by_text(printed, points)


def recalculated(path):
    """The workbook's values after LibreOffice has opened it."""
    folder = path.parent
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [tool("soffice"), profile, "--headless", "--convert-to", "xlsx"]
    subprocess.run([*command, "--outdir", folder / "done", path], check=True, capture_output=True)
    return openpyxl.load_workbook(folder / "done" / path.name, data_only=True)


def in_spreadsheet(texts, points, folder):
    """Each formula is copied down beside its points, as a user would."""
    book, row = openpyxl.Workbook(), 0
    for text, columns in zip(texts, points, strict=True):
        for cells in zip(*(column.tolist() for column in columns), strict=True):
            row += 1
            book.active.append(cells)
            book.active.cell(row, 5, re.sub(r"\b([A-D])1\b", rf"\g<1>{row}", text))
    book.save(folder / "model.xlsx")
    results = (cells[4] for cells in recalculated(folder / "model.xlsx").active.values)
    return _by_text([cell if isinstance(cell, int | float) else np.nan for cell in results], points)


def _by_text(values, points):
    return np.split(np.array(values, float), np.cumsum([len(c[0]) for c in points])[:-1])


RUNNERS = {"python": in_python, "c": in_c, "excel": in_spreadsheet}
