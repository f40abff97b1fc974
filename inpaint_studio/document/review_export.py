"""Exporting one reviewed photo."""

from dataclasses import replace

from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.document.review_item import ReviewItem
from inpaint_studio.files.disk import FileError, compute_file_digest, wrap_file_errors
from inpaint_studio.files.photo import OutputExistsError, Photo
from inpaint_studio.files.project import Project
from inpaint_studio.workflows import export
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.report import PhotoReport, report_failure
from inpaint_studio.workflows.tasks import Task
from inpaint_studio.workflows.workers import MemoryBudget


def export_item_steps(
    item: ReviewItem, task: Task, recipe: Recipe, budget: MemoryBudget
) -> EventGenerator[PhotoReport]:
    """Write the item's accepted repair, or a copy if it has none. An error fails only its row."""
    yield Event(0)
    try:
        with (
            wrap_file_errors(task.source, "it could not be exported"),
            budget.open_photo(task.source) as photo,
        ):
            return _export_item(item, photo, task, recipe)
    except OutputExistsError as error:
        return report_failure(task.source, error.add_remedy("so choose another folder"))
    except Exception as error:
        return report_failure(task.source, error)


def _export_item(item: ReviewItem, photo: Photo, task: Task, recipe: Recipe) -> PhotoReport:
    target = export.select_target(photo, task, overwrite=False)
    row = PhotoReport(str(task.source), "nothing-found", str(target))
    pixels = None
    if item.status.repaired:
        project = Project.load(item.project_path)
        project.check_photo(task.source)
        pixels = project.render_result(photo)
        pixel_count = sum(len(repair.values) for repair in project.repairs)
        row = replace(row, status="repaired", damaged_pixels=pixel_count)
    elif item.is_modified:
        raise FileError(task.source, "it has changed since it was reviewed")
    fingerprint = [compute_file_digest(task.source)]
    return export.export_photo(photo, pixels, target, recipe, row, fingerprint)
