"""Running a command: exit statuses, one-line errors and progress."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import click

_BAD_INPUT = 2
# What a shell reports of a program that SIGINT or SIGPIPE has stopped.
_INTERRUPTED = 130
_READER_LEFT = 141


def run(command: click.Command) -> NoReturn:
    """Exit 0 on success, 1 if a check did not pass, 2 on bad input and 130 on Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A letter that the output's encoding lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Not `command.main`, which takes an EOFError for Ctrl-C and a closed pipe for a failed check.
    try:
        with command.make_context(_program_name(), sys.argv[1:]) as context:
            status = command.invoke(context) or 0
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = _BAD_INPUT
    except KeyboardInterrupt:
        click.echo(err=True)
        status = _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _READER_LEFT
    except (click.ClickException, EOFError, MemoryError, OSError, ValueError) as error:
        click.echo(f"error: {' '.join(_cause(error).split())}", err=True)
        status = _BAD_INPUT
    sys.exit(status)


def _cause(error: Exception) -> str:
    match error:
        case click.ClickException():
            return error.format_message()
        case OSError() if error.filename:
            return f"{error.filename}: {error.strerror}"
        case EOFError():
            return f"a file or stream ended too early: {error}"
        case MemoryError():
            return f"there is not enough memory. {error}"
    return str(error)


def _program_name() -> str:
    module = getattr(sys.modules["__main__"].__spec__, "name", "")
    if module.startswith("iwstats."):
        return f"python -m {module.removesuffix('.__main__')}"
    return Path(sys.argv[0]).stem


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar, shown only for long work on a terminal."""
    from tqdm import tqdm

    with tqdm(
        total=total, unit=f" {unit}", unit_scale=total > 9999, delay=0.5, leave=False, disable=None
    ) as bar:
        yield bar.update
