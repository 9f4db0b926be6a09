"""Running a command: exit statuses, one-line errors and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import click


def run(command: click.Command) -> NoReturn:
    """Exit 0 on success, 1 if a check did not pass, 2 on bad input and 130 on Ctrl-C."""
    try:
        sys.exit(command.main(standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _refuse(error.format_message())
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        _refuse(str(error))
    except click.Abort:
        sys.exit(130)


def _refuse(message: str) -> NoReturn:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    sys.exit(2)


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar, shown only for long work on a terminal."""
    from tqdm import tqdm

    with tqdm(
        total=total, unit=f" {unit}", unit_scale=total > 9999, delay=0.5, leave=False, disable=None
    ) as bar:
        yield bar.update
