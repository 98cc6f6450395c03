"""`python -m fitcore` is the command line."""

from fitcore.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
