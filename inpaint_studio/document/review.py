"""The review of many photos. Each proposal is a project file, so it persists between runs."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.document.review_directory import get_review_directory
from inpaint_studio.document.review_export import export_item_steps
from inpaint_studio.document.review_item import ReviewItem, ReviewState
from inpaint_studio.document.review_overlay import estimate_overlay_steps
from inpaint_studio.document.review_proposal import propose_repair_steps
from inpaint_studio.workflows.batch import ESTIMATE_PROGRESS_FRACTION
from inpaint_studio.workflows.dust_survey import DustSurvey
from inpaint_studio.workflows.inputs import collect_inputs
from inpaint_studio.workflows.known_overlays import read_overlay
from inpaint_studio.workflows.mask_paths import MaskPaths
from inpaint_studio.workflows.recipe import SHARED_OVERLAY, Recipe
from inpaint_studio.workflows.report import PhotoReport
from inpaint_studio.workflows.tasks import create_tasks
from inpaint_studio.workflows.workers import MemoryBudget, run_parallel_jobs

__all__ = ["Review", "ReviewItem"]

# The states that need no decision. All others have rank 0, and sort first.
SORT_RANKS: dict[ReviewState, int] = {"failed": 1, "nothing-found": 2, "waiting": 3}


class Review:
    """The photos in `inputs`. A recipe stored by an earlier review of them overrides `recipe`."""

    def __init__(self, inputs: Sequence[Path], recipe: Recipe, recursive: bool = False) -> None:
        self.inputs = inputs
        self._recursive = recursive
        self._directory = get_review_directory(inputs)
        self._recipe_path = self._directory / "recipe.json"
        self.recipe = Recipe.load(self._recipe_path) if self._recipe_path.exists() else recipe
        self.items: list[ReviewItem] = []
        self._collect_items()

    def _collect_items(self) -> None:
        """List the photos, which depend on the recipe, as its masks may lie among them."""
        inputs = collect_inputs(self.inputs, self._recursive, self.recipe)
        existing_items = {item.source: item for item in self.items}
        self.skipped_files = inputs.skipped
        self.items = [
            existing_items.get(source) or ReviewItem(source, relative_path, self._directory)
            for source, relative_path in inputs.photos.items()
        ]

    def _get_photo_paths(self) -> dict[Path, Path]:
        return {item.source: item.relative_path for item in self.items}

    def get_sorted_items(self) -> list[ReviewItem]:
        """Return the items by descending trace risk, with those that need no decision last."""
        return sorted(
            self.items,
            key=lambda item: (SORT_RANKS.get(item.status.state, 0), -item.status.trace_risk),
        )

    def estimate_overlay_steps(self) -> EventGenerator[Path]:
        """Return the PNG of the overlay that the photos share. Raise InputError without one."""
        return estimate_overlay_steps(self.items, self._directory)

    def propose_repairs_steps(self, recipe: Recipe) -> EventGenerator[list[None]]:
        """Repair each photo that has no proposal for `recipe` yet."""
        self.recipe = recipe
        recipe.save(self._recipe_path)
        self._collect_items()
        progress = 0.0
        if recipe.files.overlay == SHARED_OVERLAY:
            progress = ESTIMATE_PROGRESS_FRACTION
            overlay_path = yield from scale_progress(self.estimate_overlay_steps(), 0, progress)
            recipe = recipe.changed(overlay=overlay_path)
        elif recipe.files.overlay:
            read_overlay(recipe.files.overlay)  # fails the job, not each item
        mask_paths = MaskPaths(self._get_photo_paths(), recipe.files.selection_path)
        budget = MemoryBudget()
        survey = DustSurvey([item.source for item in self.items], recipe, budget)
        steps = run_parallel_jobs(
            self.items, lambda item: propose_repair_steps(item, recipe, mask_paths, budget, survey)
        )
        with closing(steps):  # a cancel must wait for the workers
            return (yield from scale_progress(steps, progress, 1))

    def export_steps(
        self, output_directory: Path, recipe: Recipe
    ) -> EventGenerator[list[PhotoReport]]:
        """Write the accepted repairs, and copy the photos that need no repair."""
        items = {item.source: item for item in self.items if item.is_exportable}
        all_tasks = create_tasks(self._get_photo_paths(), output_directory, recipe)
        budget = MemoryBudget()
        return run_parallel_jobs(
            [task for task in all_tasks if task.source in items],
            lambda task: export_item_steps(items[task.source], task, recipe, budget),
        )
