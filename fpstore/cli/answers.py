"""Commands that answer from the stored patterns."""

import click

COMMANDS: list[click.Command] = []
