"""Restoring photo files, in a job that skips up-to-date outputs when it is run again."""

import json
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inpaint_studio.core.events import EventGenerator, scale_progress
from inpaint_studio.files import export_log
from inpaint_studio.files.disk import (
    compute_file_digest,
    create_parent_directory,
    is_same_file,
    wrap_file_errors,
)
from inpaint_studio.files.masks import write_mask
from inpaint_studio.files.photo import OutputExistsError
from inpaint_studio.workflows import export, known_overlays, photos
from inpaint_studio.workflows.dust_survey import DustSurvey
from inpaint_studio.workflows.recipe import PATH_SETTING_NAMES, SHARED_OVERLAY, Recipe
from inpaint_studio.workflows.report import PhotoReport, report_failure
from inpaint_studio.workflows.tasks import BatchPlan, Task
from inpaint_studio.workflows.workers import (
    DEFAULT_MEMORY_BUDGET_BYTES,
    MemoryBudget,
    run_parallel_jobs,
)

REPAIR_PROGRESS_FRACTION = 0.9  # of a photo's progress; the rest is its export
ESTIMATE_PROGRESS_FRACTION = 0.4  # of a job that first estimates a shared overlay


@dataclass(frozen=True)
class Batch:
    recipe: Recipe
    overwrite: bool = False
    dry_run: bool = False
    mask_output_directory: Path | None = None
    worker_count: int = 0
    memory_budget_bytes: int = DEFAULT_MEMORY_BUDGET_BYTES
    overwrite_option_name: str = "overwrite=True"  # as error messages spell it
    overlay_output_path: Path | None = None  # where the estimate of a shared overlay is saved

    def run_steps(self, plan: BatchPlan) -> EventGenerator[list[PhotoReport]]:
        """Return a row for each of the plan's tasks. An error fails only its own row."""
        if self.recipe.files.overlay == SHARED_OVERLAY:
            return self._run_with_shared_overlay_steps(plan)
        if self.recipe.files.overlay:
            known_overlays.read_overlay(self.recipe.files.overlay)  # fails the job, not each row
        budget = MemoryBudget(self.memory_budget_bytes)
        survey = DustSurvey([task.source for task in plan.tasks], self.recipe, budget)

        def run_task(task: Task) -> EventGenerator[PhotoReport]:
            start_time = time.perf_counter()
            try:
                with wrap_file_errors(task.source, "it could not be repaired"):
                    row = yield from self._restore_photo_steps(task, plan, budget, survey)
            except OutputExistsError as error:
                remedy = f"and only {self.overwrite_option_name} replaces it"
                row = report_failure(task.source, error.add_remedy(remedy))
            except Exception as error:
                row = report_failure(task.source, error)
            return replace(row, seconds=round(time.perf_counter() - start_time, 3))

        return run_parallel_jobs(plan.tasks, run_task, self.worker_count)

    def _run_with_shared_overlay_steps(self, plan: BatchPlan) -> EventGenerator[list[PhotoReport]]:
        sources = [task.source for task in plan.tasks]
        with tempfile.TemporaryDirectory() as directory:
            path = self.overlay_output_path or Path(directory, "overlay.png")
            steps = known_overlays.resolve_shared_overlay_steps(self.recipe, sources, path)
            recipe = yield from scale_progress(steps, 0, ESTIMATE_PROGRESS_FRACTION)
            with closing(replace(self, recipe=recipe).run_steps(plan)) as batch_steps:
                return (yield from scale_progress(batch_steps, ESTIMATE_PROGRESS_FRACTION, 1))

    def _restore_photo_steps(
        self, task: Task, plan: BatchPlan, budget: MemoryBudget, survey: DustSurvey
    ) -> EventGenerator[PhotoReport]:
        source = task.source
        mask_file = plan.mask_paths.find_mask(source)
        fingerprint = compute_fingerprint(source, mask_file, self.recipe)
        mask_target = None
        if self.mask_output_directory:
            mask_target = plan.mask_paths.get_save_path(source, self.mask_output_directory)
        if row := _find_up_to_date_row(task, fingerprint, mask_target):
            return row
        spots = yield from scale_progress(survey.confirm_spots_steps(source), 0, 0)
        with budget.open_photo(source) as photo:
            target = export.select_target(photo, task, self.overwrite)
            create_steps = photos.build_mask_steps if self.dry_run else photos.restore_photo_steps
            steps = create_steps(photo, self.recipe, mask_file, spots)
            result = yield from scale_progress(steps, 0, REPAIR_PROGRESS_FRACTION)
            if mask_target and not (mask_file and is_same_file(mask_file, mask_target)):
                self._save_mask(result, mask_target, source, fingerprint)
            row = PhotoReport(
                str(source),
                "would-repair" if self.dry_run else "repaired",
                str(target),
                str(mask_target) if mask_target else None,
                damaged_pixels=int(np.count_nonzero(result.mask)),
                doubtful=sum(not detection.is_confident for detection in result.detections),
                notes=result.notes,
            )
            is_copy = not row.damaged_pixels and export.is_verbatim_copy(photo, target, self.recipe)
            if not row.damaged_pixels:
                row = replace(row, status="nothing-found")
                # An earlier output is replaced too, as it no longer matches the photo and recipe.
                needs_output = (
                    plan.has_output_path or mask_file or export.is_output_of(target, source)
                )
                if not needs_output or (is_copy and is_same_file(target, source)):
                    return replace(row, output=None)
            if self.dry_run:
                losses = [] if is_copy else export.predict_losses(photo, target, self.recipe)
                return replace(row, notes=row.notes + losses)
            return export.export_photo(photo, result.pixels, target, self.recipe, row, fingerprint)

    def _save_mask(
        self, result: photos.RestoreResult, path: Path, source: Path, fingerprint: list[str]
    ) -> None:
        def log_mask(temporary_path: Path) -> None:
            export_log.add_record(path, temporary_path, source, fingerprint)

        export.check_replaceable(path, source, self.overwrite)
        create_parent_directory(path)
        write_mask(
            path,
            result.mask,
            overlay_mask=result.overlay_mask,
            defect_target=result.defect_target,
            source=source,
            before_rename=log_mask,
        )


def _find_up_to_date_row(
    task: Task, fingerprint: list[str], mask_target: Path | None
) -> PhotoReport | None:
    """Return the logged row, if the output and the saved mask were made with `fingerprint`."""
    for target in task.targets:
        record = export_log.find_record(target)
        if not record or not record.row:
            continue
        # A repair in place has changed the source's digest, which is the first item.
        start_index = int(is_same_file(target, task.source) and not task.is_output_file)
        if record.fingerprint[start_index:] != fingerprint[start_index:]:
            continue
        if mask_target:
            mask_record = export_log.find_record(mask_target)  # None if the user has edited it
            if not mask_target.exists() or (
                mask_record and mask_record.fingerprint[start_index:] != fingerprint[start_index:]
            ):
                return None
        return replace(
            PhotoReport(**record.row),
            source=str(task.source),
            status="up-to-date",
            output=str(target),
            mask=str(mask_target) if mask_target else None,
        )
    return None


def compute_fingerprint(source: Path, mask_file: Path | None, recipe: Recipe) -> list[str]:
    """List all that an output depends on: the photo, the recipe's files, then its settings."""
    paths = [source, mask_file, recipe.files.exclude, recipe.files.dictionary]
    settings = {
        name: value
        for name, value in recipe.to_flat_dict().items()
        if name not in PATH_SETTING_NAMES
    }
    if recipe.files.region:
        settings["region"] = True
    if overlay := recipe.files.overlay:
        is_shared = overlay == SHARED_OVERLAY
        settings["overlay"] = overlay if is_shared else compute_file_digest(Path(overlay))
    return [
        *(compute_file_digest(Path(path)) if path else "" for path in paths),
        json.dumps(settings),
    ]
