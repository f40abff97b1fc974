"""The sensor dust candidates of a job's photos, which confirm each other's."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from inpaint_studio.core.detection.dust_recurrence import SpotMap, confirm_spots
from inpaint_studio.core.detection.sensor_dust import Spot, find_spots_steps
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event, EventGenerator, run_to_completion
from inpaint_studio.workflows.detection_input import convert_for_detection
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.workers import MemoryBudget

MAX_REFERENCE_COUNT = 8  # the photos nearest by name; dust moves over time


class DustSurvey:
    """Searches each photo once, on first use. Any thread may call it."""

    def __init__(self, sources: Sequence[Path], recipe: Recipe, budget: MemoryBudget) -> None:
        self._budget = budget
        self._is_required = recipe.detect.target == "sensor-dust" and not (
            recipe.files.selection_path or recipe.files.overlay
        )
        self._sources_by_directory: dict[Path, list[Path]] = {}
        for source in sorted(sources):
            self._sources_by_directory.setdefault(source.parent, []).append(source)
        self._locks = {source: threading.Lock() for source in sources}
        self._spot_maps: dict[Path, SpotMap | None] = {}

    def confirm_spots_steps(self, source: Path) -> EventGenerator[list[Spot] | None]:
        """Return the spots of `source`, or None if it has no references or the recipe needs none.

        This opens photos, so the caller must hold no part of the memory budget.
        """
        siblings = self._sources_by_directory[source.parent]
        if not self._is_required or len(siblings) == 1:
            return None
        last_start = max(len(siblings) - MAX_REFERENCE_COUNT - 1, 0)
        start = min(max(siblings.index(source) - MAX_REFERENCE_COUNT // 2, 0), last_start)
        paths = siblings[start : start + MAX_REFERENCE_COUNT + 1]
        paths.sort(key=lambda path: path != source)  # so that threads start on different photos
        spot_maps = []
        for index, path in enumerate(paths):
            spot_maps.append(self._load_spot_map(path))
            yield Event((index + 1) / len(paths))
        own_map, *references = spot_maps
        return confirm_spots(own_map, [item for item in references if item]) if own_map else None

    def _load_spot_map(self, path: Path) -> SpotMap | None:
        """Return None for an unreadable file, whose own task reports the error."""
        with self._locks[path]:
            if path not in self._spot_maps:
                self._spot_maps[path] = None
                with suppress(InputError), self._budget.open_photo(path) as photo:
                    rgb = convert_for_detection(photo.decoded_image, photo.pixels)
                    spots = run_to_completion(find_spots_steps(rgb))
                    self._spot_maps[path] = SpotMap.from_image(rgb, spots)
            return self._spot_maps[path]
