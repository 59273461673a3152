"""The `robustrec` command: its subcommands, and how errors become exit codes."""

import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from robustrec import __version__
from robustrec.cli import commands
from robustrec.core.errors import InputError, PluginError, RunError, traced
from robustrec.core.streams import standard_streams
from robustrec.reporting.text import printable


class _Commands(TyperGroup):
    def invoke(self, context: Any) -> Any:
        try:
            return super().invoke(context)
        except (EOFError, BrokenPipeError) as error:  # Typer would exit with 1, as if a gate had failed
            raise RunError(
                f"A file or connection ended early ({error}). Run the same command again."
            ) from error
        except SystemExit as error:  # ours raise `typer.Exit`, and a plug-in's code is no verdict on a gate
            raise RunError(f"Your own code ended the run with {traced(error)}.") from error


app = typer.Typer(
    help="How far can fake accounts bend your recommender? Start with: robustrec scenario --data ratings.csv",
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in commands.ALL:
    app.command()(command)
app.command("list")(commands.list_parts)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"robustrec {__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"{printable(str(message))}\n"
    # As an exception, so that plug-ins are stopped and scratch files removed before we exit.
    signal.signal(signal.SIGTERM, _terminate)
    with standard_streams():
        _run()


class _Terminated(BaseException):
    """Not a SystemExit, which would be taken for the failure of the plug-in that is running."""


def _terminate(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    raise _Terminated


def _run() -> None:
    try:
        app(prog_name="robustrec")
    except _Terminated:
        sys.exit(128 + signal.SIGTERM)
    except InputError as error:
        _stop(str(error), 2)
    except (PluginError, RunError) as error:
        _stop(str(error), 3)
    except OSError as error:
        _stop(f"{error}. Put that right, then run the same command again.", 3)
    except MemoryError:
        _stop("The machine ran out of memory. Lower --jobs, or use less data.", 3)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException:
        # Python's own exit code for a crash, 1, would read as a failed gate.
        sys.excepthook(*sys.exc_info())
        _stop("This is a fault in robustrec. Please report it with the lines above.", 3)


def _stop(message: str, code: int) -> NoReturn:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(code)
