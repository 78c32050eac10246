import re

import pytest

from fpstore.cli import cli


def test_every_command_is_in_one_section(command):
    page = command("--help").out
    assert sorted(re.findall(r"^  ([a-z][\w-]+)  ", page, re.M)) == sorted(cli.commands)
    assert "Other options" not in page


@pytest.mark.parametrize("name", ["attach", "load", "init", "set"])
def test_every_option_is_shown_once_with_the_common_ones_first(command, name):
    shown = re.findall(r"^  (?:-h, )?(--[\w-]+)", command(name, "--help").out, re.M)
    flags = [each.opts[0] for each in cli.commands[name].params if each.opts[0].startswith("--")]
    assert sorted(shown) == sorted([*flags, "--help"])
    assert shown.index("--partners") < shown.index("--min-support") < shown.index("--border-floor")
