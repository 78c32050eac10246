"""Commands that answer from the stored patterns."""

from typing import TYPE_CHECKING, Any

import click

from fpstore.analysis.rule_query import DEFAULT_CONFIDENCE, DEFAULT_SORT, MEASURES
from fpstore.cli import options
from fpstore.cli.options import Place
from fpstore.cli.output import Output, output_options, say, warn
from fpstore.model.wording import counted, percent

if TYPE_CHECKING:
    from fpstore import Store

_DEFAULT_CONFIDENCE = percent(float(DEFAULT_CONFIDENCE))
_CODES_ONLY = "note that this role reads only the views, and so must give items by their codes"

itemset_filter = options.gathered(
    "filters",
    dict,
    containing=click.option(
        "--containing", multiple=True, metavar="ITEM", help="Only those with this item. Repeatable."
    ),
    min_size=click.option("--min-size", type=int, metavar="N", help="At least this many items."),
    max_size=click.option("--max-size", type=int, metavar="N", help="At most this many items."),
)
_min_confidence = click.option(
    "--min-confidence", metavar="SHARE", help=f"By default the space's own, or else {_DEFAULT_CONFIDENCE}."
)


def _write_number(output: Output, number: int) -> None:
    if output.format == "xlsx":
        raise click.UsageError("one number makes no workbook; leave out --format xlsx")
    with output.text() as stream:
        print(number, file=stream)


def _explain_nothing(store: "Store", what: str, remedy: str) -> None:
    space, commonest = store.summary(), store.commonest_item()
    if commonest is None:
        window = f" in its window ({space.window})" if space.window else ""
        say(f"no {what}: the space has {counted(space.transactions, 'basket')}{window} and no items")
        return
    if not space.classes or not remedy:
        remedy = "lower the threshold with fpstore set"
    say(
        f"no {what}: min_count is {space.min_count:,}, and the commonest item, {commonest.items[0]!r}, is in"
        f" {commonest.support:,} of {counted(space.transactions, 'basket')}; {remedy}"
    )


def _explain_no_offer(store: "Store", cart: tuple[str, ...]) -> None:
    """If the cart's own items are too rare, no confidence would help."""
    space, most = store.summary(), max(store.support([item]) for item in cart)
    if not space.classes or most >= space.min_count:
        _explain_nothing(store, "rule fits this cart", "lower --min-confidence or the threshold")
    elif most:
        say(
            f"no rule fits this cart: min_count is {space.min_count:,}, and none of its items is in more than"
            f" {counted(most, 'basket')}; lower the threshold or keep --partners with fpstore set"
        )
    else:
        say("no rule fits this cart: none of its items is in any basket of this space")


def _state_confidence(store: "Store", asked: str | None) -> None:
    if asked is None and store._overview().min_confidence is None:
        say(f"using rules with at least {_DEFAULT_CONFIDENCE} confidence; --min-confidence changes that")


def _mention_constant_item(store: "Store") -> None:
    """It belongs to no generator, so rules that a user may look for are missing."""
    commonest = store.commonest_item()
    if commonest and commonest.support == store.summary().transactions:
        say(f"{commonest.items[0]!r} is in every basket, so only rules --every-rule has it on the left")


@click.command()
@options.place
@click.option(
    "--kind",
    type=click.Choice(["closed", "generators", "maximal", "all", "border"]),
    default="closed",
    show_default=True,
    help="Which itemsets to list.",
)
@itemset_filter
@options.top
@options.gathered(
    "damping",
    dict,
    half_life=click.option(
        "--half-life", metavar="DURATION", help="A basket this old counts half, as in 14d."
    ),
    as_of=click.option(
        "--as-of", metavar="TIME", help="With --half-life: count ages from then, not from the newest basket."
    ),
)
@click.option("--count", is_flag=True, help="Print only how many there are.")
@output_options
def patterns(
    place: Place,
    kind: Any,
    filters: dict[str, Any],
    damping: dict[str, Any],
    top: int | None,
    count: bool,
    output: Output,
) -> None:
    """List the frequent patterns, commonest first."""
    from fpstore.services.query.patterns import row_type

    if count and top is not None:
        raise click.UsageError("give --count or --top, not both")
    with place.open() as store:
        warn(store, filters.get("containing", ()))
        if count:
            _write_number(output, store.count(kind, **filters, **damping))
            return
        columns = [
            name
            for name in row_type(kind, bool(damping))._fields
            if not output.is_table or name != "class_id"
        ]
        rows = store.iter_patterns(kind, top=top, **filters, **damping)
        if not output.write(rows, columns, store.labels()):
            remedy = "lower --border-floor with fpstore set" if kind == "border" else ""
            remedy = "lengthen --half-life or lower the threshold" if damping else remedy
            _explain_nothing(store, "patterns", "loosen the filters" if filters else remedy)


@click.command()
@options.place
@_min_confidence
@options.gathered(
    "query",
    dict,
    min_lift=click.option("--min-lift", metavar="X", help="At least this lift."),
    antecedent=click.option(
        "--antecedent", multiple=True, metavar="ITEM", help="This item on the left. Repeatable."
    ),
    consequent=click.option(
        "--consequent", multiple=True, metavar="ITEM", help="This item on the right. Repeatable."
    ),
    max_antecedent_size=click.option(
        "--max-antecedent-size", type=int, metavar="N", help="At most this many items on the left."
    ),
    max_consequent_size=click.option(
        "--max-consequent-size", type=int, metavar="N", help="At most this many items on the right."
    ),
    non_redundant=click.option(
        "--non-redundant", is_flag=True, help="Drop a rule if part of its left side is as confident."
    ),
    every_rule=click.option(
        "--every-rule", is_flag=True, help="Any frequent left side, and right sides of any size."
    ),
    sort=click.option(
        "--sort", type=click.Choice(MEASURES), metavar="MEASURE", help=f"Best first by this ({DEFAULT_SORT})."
    ),
    top=options.top,
)
@itemset_filter
@output_options
def rules(
    place: Place, min_confidence: str | None, query: dict[str, Any], filters: dict[str, Any], output: Output
) -> None:
    """List association rules, most useful first.

    A table shows the main measures; CSV and JSON have them all. For what is bought together more than
    chance and the baskets' sizes explain, see shortlist.
    """
    with place.open() as store:
        found = store.rules(min_confidence, **query, **filters)
        warn(
            store,
            [*query.get("antecedent", ()), *query.get("consequent", ()), *filters.get("containing", ())],
        )
        _state_confidence(store, min_confidence)
        if not found.every_rule:
            _mention_constant_item(store)
        shown = [*found.brief_columns, query.get("sort", DEFAULT_SORT)] if output.is_table else found.columns
        if not output.write(found, list(dict.fromkeys(shown)), found.labels):
            _explain_nothing(store, "rules", "lower --min-confidence or the threshold, or filter less")


@click.command()
@options.place
@click.argument("cart", nargs=-1, required=True, metavar="ITEM...")
@click.option("--top", type=int, default=10, metavar="N", help="How many items to offer (10).")
@_min_confidence
@output_options
def recommend(
    place: Place, cart: tuple[str, ...], top: int, min_confidence: str | None, output: Output
) -> None:
    """Offer items for a cart, each with the rule or partner behind it."""
    with place.open() as store:
        offers = store.recommend(cart, top, min_confidence)
        warn(store, cart)
        space = store._overview()
        if not space.partners:
            _state_confidence(store, min_confidence)
        if output.show(offers):
            return
        if not space.may_read_tables:
            say(f"nothing to offer; {_CODES_ONLY}")
        elif not space.partners:
            _explain_no_offer(store, cart)
        elif min_confidence:
            say("nothing to offer; lower --min-confidence")
        else:
            say("nothing to offer: no item outside this cart shares 2 baskets with one of its items")


@click.command("bought-with")
@options.place
@click.argument("item")
@click.option("--top", type=int, default=10, metavar="N", help="How many partners to list (10).")
@output_options
def bought_with(place: Place, item: str, top: int, output: Output) -> None:
    """List the items that share the most baskets with one item, frequent or not."""
    with place.open() as store:
        partners = store.bought_with(item, top)
        warn(store, [item])
        columns = [name for name in partners.columns if not output.is_table or name != "item"]
        if output.write(partners, columns, partners.labels):
            return
        if store._overview().may_read_tables:
            held = counted(store.support([item]), "basket")
            say(f"no partners: {item!r} is in {held}, and no other item is in 2 of them")
        else:
            say(f"no partners; {_CODES_ONLY}")


@click.command()
@options.place
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--baskets", is_flag=True, help="List the baskets instead.")
@options.top
@output_options
def support(place: Place, items: tuple[str, ...], baskets: bool, top: int | None, output: Output) -> None:
    """Count the baskets that hold all the items, frequent or not."""
    if top is not None and not baskets:
        raise click.UsageError("--top works only with --baskets")
    with place.open() as store:
        warn(store, items)
        if baskets:
            output.show(store.baskets(items, top))
        else:
            _write_number(output, store.support(items))


COMMANDS: list[click.Command] = [patterns, rules, recommend, bought_with, support]
