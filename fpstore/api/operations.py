"""The part of `Store` that keeps it running."""

from fpstore.api.base import StoreBase
from fpstore.model.verification import Verification
from fpstore.services import install


class Operations(StoreBase):
    def verify(self, repair: bool = False) -> Verification:
        """Compare all that is stored with the source and a fresh mine. The result is true if they agree."""
        from fpstore.services.verify import verify

        return verify(self._handle, repair)

    def drop_space(self, name: str) -> None:
        install.drop_space(self._handle, name)

    def uninstall(self) -> None:
        """Remove the triggers, the views and every space. The baskets' table stays."""
        install.uninstall(self._handle)
