"""Which repairs are selected, and the variations that each has had."""

from collections.abc import Iterable

from psygnal import Signal

from inpaint_studio.core.masks.regions import MaskRegion
from inpaint_studio.document.session import Session
from inpaint_studio.files.project import Repair


class RepairSelection:
    """The variations of a repair share its `region` object, so it stays selected through them."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        self._regions: frozenset[MaskRegion] = frozenset()
        self._variations: dict[MaskRegion, list[Repair]] = {}
        session.document_replaced.connect(self._reset)
        session.document_signals.edited.connect(self.changed)

    @property
    def repairs(self) -> list[Repair]:
        document = self._session.document
        if not (document and self._regions):
            return []
        return [repair for repair in document.repairs if repair.region in self._regions]

    @property
    def single_repair(self) -> Repair | None:
        repairs = self.repairs
        return repairs[0] if len(repairs) == 1 else None

    def select_repairs(self, repairs: Iterable[Repair]) -> None:
        regions = frozenset(repair.region for repair in repairs)
        if regions != self._regions:
            self._regions = regions
            self.changed.emit()

    def get_variations(self, repair: Repair) -> list[Repair]:
        """Return the versions of `repair` so far, oldest first. It is one of them."""
        return self._variations.get(repair.region, [repair])

    def add_variation(self, repair: Repair, variation: Repair) -> None:
        self._variations[repair.region] = [*self.get_variations(repair), variation]

    def _reset(self) -> None:
        self._regions = frozenset()
        self._variations = {}
        self.changed.emit()
