"""Commands that make a store and fill it."""

import click

COMMANDS: list[click.Command] = []
