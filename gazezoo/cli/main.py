"""The `gazezoo` command, and what each kind of ending looks like."""

import gc
import signal
import sys
from contextlib import suppress
from importlib import metadata
from typing import Annotated

import typer

from gazezoo.cli import cache, data, learning, listing, models, plugins
from gazezoo.cli.options import new_app
from gazezoo.errors import GazezooError, TrainingError
from gazezoo.io.messages import messages_on_stderr, printable
from gazezoo.runtime.process import tune_process

app = new_app("A model zoo and benchmark runner for gaze estimation.")
app.command("list")(listing.list_command)
app.command()(listing.info)
app.command()(learning.bench)
app.command()(learning.train)
app.command("eval")(learning.evaluate)
app.command()(learning.fewshot)
app.command("import")(models.import_command)
app.command()(models.predict)
app.command()(models.export)
app.add_typer(data.app, name="data")
app.add_typer(cache.app, name="cache")
app.add_typer(plugins.app, name="plugins")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("gazezoo"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit with 2 for a user's mistake, 1 for work that failed, and 130 when stopped by a signal."""
    # SIGTERM then unwinds as Ctrl-C does, which removes half-written files.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with messages_on_stderr():
            try:
                app(arguments, prog_name="gazezoo")
            finally:
                sys.stdout.flush()
    except GazezooError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {printable(place + (error.strerror or str(error)))}.", file=sys.stderr)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous)


def run() -> None:
    """`main` as a whole process."""
    tune_process()
    try:
        main()
    finally:
        # Python would try a full disk or a closed pipe once more as it exits, and print a traceback.
        with suppress(OSError):
            sys.stdout.close()
        # Searching torch's objects for cycles at exit would take a second.
        gc.freeze()
