"""The command that compiles the engine ahead of time."""

import click

from fpstore.cli.output import progress_bar
from fpstore.model.errors import FpstoreError


@click.command("compile")
def compile_engine() -> None:
    """Compile the engine into its cache, so that no later command has to.

    The cache is NUMBA_CACHE_DIR if that is set, or else beside the package or in your home folder, and may
    be read-only afterwards. It serves one kind of processor: for an image that runs on others, set
    NUMBA_CPU_NAME=generic both here and there.
    """
    from fpstore.engine.compilation import ensure_compiled, is_cached

    with progress_bar() as progress:
        compiled = ensure_compiled(progress)
    if not is_cached():
        raise FpstoreError("the compiled engine could not be saved; set NUMBA_CACHE_DIR to a writable folder")
    print("compiled the engine" if compiled else "the engine is already compiled")


COMMANDS: list[click.Command] = [compile_engine]
