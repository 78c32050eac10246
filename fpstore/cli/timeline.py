"""Commands about change: past, supposed and over time."""

import click

COMMANDS: list[click.Command] = []
