"""Keeping each item's best partners."""

from fpstore.services.state.item_ids import ItemIds
from fpstore.services.sync.psm import Update
from fpstore.storage.session import Session
from fpstore.storage.writes import Writer


def write_partners(session: Session, writes: Writer, item_ids: ItemIds, update: Update) -> None:
    pass
