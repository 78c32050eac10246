"""The part of `Store` about change: past, supposed and over time."""

from collections.abc import Iterable, Mapping

from fpstore.api.base import Basket, StoreBase, optional_moment
from fpstore.model.baskets import text_basket
from fpstore.model.changes import Changes
from fpstore.model.source import Key
from fpstore.model.threshold import Share
from fpstore.model.times import Moment, parse_moment
from fpstore.services import edits


class Timeline(StoreBase):
    def what_if(
        self,
        insert: Iterable[Basket] = (),
        delete: Iterable[Key] = (),
        min_support: Share | None = None,
        min_count: int | None = None,
        replace: Mapping[Key, Basket] | None = None,
        delete_between: tuple[Moment, Moment] | None = None,
        as_of: Moment | None = None,
    ) -> Changes:
        """The changes that a sync would make after these edits. Writes nothing."""
        from fpstore.services.what_if import Supposition, what_if

        replace = replace or {}
        supposed = Supposition(
            insert=edits.checked_baskets(insert, None).items,
            delete=edits.checked_keys(delete, self._source),
            replace=dict(
                zip(
                    edits.checked_keys(list(replace), self._source),
                    map(text_basket, replace.values()),
                    strict=True,
                )
            ),
            period=delete_between and (parse_moment(delete_between[0]), parse_moment(delete_between[1])),
            as_of=optional_moment(as_of, "as_of"),
        )
        return what_if(self._handle, supposed, [{"min_support": min_support, "min_count": min_count}])[0]
