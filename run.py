"""Set up .venv on first use, then start the workbench or run the tests.

python run.py [options of `fitcore app`]
python run.py test [options of pytest]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def install(requirements: str) -> None:
    """Install the listed packages, unless the same lists were installed before."""
    wanted = "".join(path.read_text() for path in sorted(ROOT.glob("requirements*.txt")))
    receipt = ENVIRONMENT / f"installed-{requirements}"
    if PYTHON.exists() and receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing {requirements} into {ENVIRONMENT}. This happens once.", flush=True)
    if not PYTHON.exists() or not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if python("-m", "pip", "install", "--disable-pip-version-check", "-r", requirements):
        sys.exit("The packages could not be installed. The lines above say why.")
    receipt.write_text(wanted)


def python(*arguments: str) -> int:
    return subprocess.call([str(PYTHON), *arguments], cwd=ROOT)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("fitcore needs Python {}.{} or newer.".format(*OLDEST_PYTHON))
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        # A third worker fills the time in which the others wait for the browser.
        return python("-m", "pytest", "-n", "3", "--dist", "loadfile", *arguments[1:])
    install("requirements.txt")
    return python("-m", "fitcore", "app", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
