"""The `fpstore` command. Its modules import the database and the engine only when a command runs."""

import gc
import io
import logging
import os
import sys
from collections import Counter
from typing import Any, NoReturn

import click

from fpstore.cli import answers, attach, compile, demo, findings, load, operations, report, setup, timeline
from fpstore.cli.help import write_sections
from fpstore.cli.output import say
from fpstore.model.errors import FpstoreError, InputError
from fpstore.model.wording import as_flags

_PARTS = (setup, load, attach, operations, compile, answers, findings, timeline, report, demo)
_SECTIONS = {
    "Start": ["demo", "attach", "load"],
    "Keep it fresh": ["sync", "worker", "status"],
    "Ask": ["bought-with", "recommend", "shortlist", "report", "patterns", "rules", "support"],
    "Follow change": ["changes", "runs", "trend", "compare", "walk", "what-if"],
    "Spaces and settings": ["init", "set", "spaces", "drop-space", "label"],
    "Maintenance": ["compile", "verify", "upgrade", "uninstall", "generate"],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {name: (name, command.get_short_help_str(100)) for name, command in self.commands.items()}
        write_sections(formatter, rows, _SECTIONS)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click would keep only the last value of an option that is given twice."""
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            *_, given = command.make_parser(click.Context(command, resilient_parsing=True)).parse_args(
                list(rest)
            )
            for option, times in Counter(given).items():
                if times > 1 and not option.multiple:
                    raise click.UsageError(f"{option.opts[0]} is given {times} times, but takes one value")
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        status = None
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has all it wants, as with `| head`. Python flushes once more when it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status


@click.group(
    cls=_Commands,
    commands=[command for part in _PARTS for command in part.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fpstore")
def cli() -> None:
    """Frequent patterns that live in your database and stay exact.

    \b
      fpstore attach DB --table order_lines --basket order_id --item sku --partners 10
      fpstore worker DB

    DB is an SQLite file's path or a postgresql:// URL. To see it work: fpstore demo
    """


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(as_flags(record.getMessage()))


def run(arguments: list[str] | None = None) -> int:
    """The exit status: 0 done, 1 failed or a check does not hold, 2 wrong usage or input."""
    log, handler = logging.getLogger("fpstore"), _Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        return int(cli.main(arguments, "fpstore", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted", 1)
    except MemoryError:
        return _fail("out of memory, so nothing was changed; raise the threshold or lower --max-patterns", 1)
    except (FpstoreError, OSError) as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    finally:
        log.removeHandler(handler)


def _fail(message: str, status: int) -> int:
    say(f"fpstore: {as_flags(message)}")
    return status


def main() -> NoReturn:
    # fpstore does no linear algebra, and starting those threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Exports are UTF-8 in any locale; a terminal shows what it can.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # Searching the libraries' objects for cycles, while importing and at exit, is a sixth of a short run.
    gc.set_threshold(100_000)
    status = run()
    gc.freeze()
    sys.exit(status)
