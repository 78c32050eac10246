"""The part of `Store` about what is more than chance."""

from dataclasses import replace

from fpstore.api.answers import Wanted, wanted_items
from fpstore.api.base import StoreBase
from fpstore.model.findings import DEFAULT_TOP, Shortlist, ShortlistQuery, Sort
from fpstore.model.threshold import Share, parse_count, parse_share
from fpstore.services.query.names import resolve_names
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.storage.session import Session
from fpstore.storage.tables.spaces import Space


class Findings(StoreBase):
    def shortlist(
        self,
        top: int | None = DEFAULT_TOP,
        *,
        sort: Sort = "extra",
        alpha: Share = 0.05,
        containing: Wanted = (),
        avoiding: bool = False,
    ) -> Shortlist:
        """Itemsets that are bought together more often than chance would have them, each once.

        With `avoiding`, pairs of frequent items that meet less often. No item is in more than three rows,
        unless `containing` names it.
        """
        from fpstore.services.findings.shortlist import shortlist

        wanted = wanted_items(containing)
        limit = None if top is None else parse_count(top, "`top`")
        query = ShortlistQuery(limit, sort, float(parse_share(alpha, "`alpha`")), avoiding=avoiding)

        def read(session: Session, space: Space) -> Shortlist:
            return shortlist(session, space, replace(query, containing=resolve_names(session, wanted, space)))

        with seldom_collecting():
            return self._context.compute(read)
