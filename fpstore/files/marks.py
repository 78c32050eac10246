"""The cells of a table that has a column for each item."""

from fpstore.files.numbers import parse_number

FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "f", "no", "n", "?", ""), False),
}


def is_present(cell: str, counts: bool) -> bool | None:
    """Whether a cell puts its column's item in the basket. None if it can mean neither."""
    if (flag := FLAGS.get(cell.casefold())) is not None or not counts:
        return flag
    return next((number > 0 for number in parse_number(cell) if number is not None), None)
