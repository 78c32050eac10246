"""Commands that keep a store running."""

import click

COMMANDS: list[click.Command] = []
