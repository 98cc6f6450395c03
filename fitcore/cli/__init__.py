"""The `fitcore` command. Nothing heavy is imported until the arguments have been understood."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from fitcore.cli.arguments import parse
from fitcore.errors import InputError

DONE, FIT_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, the streams would use a code page that lacks χ² and more.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    args = parse(sys.argv[1:] if argv is None else argv)
    # Our matrices are narrow. More threads gain nothing, and wait for cores that others hold.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        if args.command == "app":
            from fitcore.launch import launch

            launch(args.port, args.host, not args.no_browser)
            return DONE
        # The collector would walk every imported object again and again, and once more on exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        from fitcore.cli.commands import run_command

        succeeded = run_command(args)
        sys.stdout.flush()
    except InputError as error:
        from fitcore.results.text import printable

        print("fitcore:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    return DONE if succeeded else FIT_FAILED
