"""One photo of a review: its status and its proposed repair, both stored on disk."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.masks.regions import rasterize_regions
from inpaint_studio.document.document import Document
from inpaint_studio.document.review_directory import hash_paths
from inpaint_studio.document.review_risk import WARNING_RISK, estimate_trace_risk
from inpaint_studio.files.disk import write_atomically
from inpaint_studio.files.photo import Photo
from inpaint_studio.files.project import SUFFIX, Project
from inpaint_studio.workflows.recipe import Recipe

ReviewState = Literal["waiting", "proposed", "accepted", "skipped", "nothing-found", "failed"]
STATUS_FILE_VERSION = 2
MANUAL_FINGERPRINT = "by hand"  # stored; marks a repair that the user made in the editor


@dataclass(frozen=True)
class ReviewStatus:
    """The field names are the keys of the stored status file."""

    state: ReviewState = "waiting"
    trace_risk: float = 0  # see `TraceRisk`
    note: str = ""
    job: str = ""  # the fingerprint of the photo's content and the recipe
    stamp: str = ""  # the photo's size and modification time, which show a change without a read
    repaired: bool = False
    warning_boxes: Sequence[Sequence[int]] = ()  # top, left, bottom and right


def _migrate_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Replace `confidence`, that of the weakest detection, by a risk that keeps the items' order.

    Only a note, which counted uncertain detections, makes it a warning.
    """
    confidence = fields.pop("confidence")
    has_warning = bool(fields["note"]) and fields["job"] != MANUAL_FINGERPRINT
    return fields | {"trace_risk": WARNING_RISK * (has_warning + (1 - confidence) / 2)}


class ReviewItem:
    """One photo, and the files that the review keeps for it in `directory`."""

    def __init__(self, source: Path, relative_path: Path, directory: Path) -> None:
        self.source = source
        self.relative_path = relative_path
        stem = directory / hash_paths(source)
        self.project_path = stem.with_suffix(SUFFIX)
        self._status_path = stem.with_suffix(".json")
        self.status = self._load_status()

    def _load_status(self) -> ReviewStatus:
        """Return the stored status, or "waiting" if it is missing, corrupt or out of date."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            record = json.loads(self._status_path.read_bytes())
            fields = record["verdict"]
            if record["version"] == 1:
                fields = _migrate_version_1(fields)
            status = ReviewStatus(**fields)
            if status.stamp == self.read_file_stamp():
                return status
        return ReviewStatus()

    def read_file_stamp(self) -> str:
        file_status = self.source.stat() if self.source.exists() else None
        return f"{file_status.st_size} {file_status.st_mtime_ns}" if file_status else ""

    def set_status(self, status: ReviewStatus) -> None:
        self.status = replace(status, stamp=self.read_file_stamp())
        record = {"version": STATUS_FILE_VERSION, "verdict": asdict(self.status)}
        with write_atomically(self._status_path) as temporary_path:
            temporary_path.write_text(json.dumps(record), "utf-8")

    @property
    def has_proposal(self) -> bool:
        return self.status.state in ("proposed", "accepted", "skipped")

    @property
    def has_warning(self) -> bool:
        """Whether the proposal awaits a decision, and is likely to leave a visible trace."""
        return self.status.state == "proposed" and self.status.trace_risk >= WARNING_RISK

    @property
    def is_modified(self) -> bool:
        return self.status.stamp != self.read_file_stamp()

    @property
    def is_exportable(self) -> bool:
        """Whether the photo has an accepted repair, or was processed and needs none."""
        if self.status.repaired:
            return self.status.state == "accepted"
        return self.status.state not in ("waiting", "failed")

    def open_document_steps(self, recipe: Recipe) -> EventGenerator[Document]:
        """Open the photo with the proposal as its mask. Without a proposal, `recipe` applies."""
        if self.has_proposal:
            Project.load(self.project_path).check_photo(self.source)
            document = yield from Document.open_project_steps(self.project_path, self.source)
        else:
            document = yield from Document.open_photo_steps(self.source, recipe)
            document.recipe = recipe
        document.project_path = None
        document.revert_repairs(list(document.repairs), keep_mask=True)
        document.load_recipe_files()
        document.undo_stack.clear()
        document.saved_revision = document.undo_stack.revision
        return document

    def replace_proposal(self, project: Project, photo: Photo) -> None:
        """Store the user's manual repair as the proposal. No later run replaces it."""
        project.save(self.project_path)
        mask = rasterize_regions((repair.region for repair in project.repairs), photo.pixels.shape)
        risk = estimate_trace_risk(photo.decoded_image, project.render_result(photo), mask, [])
        self.set_status(
            ReviewStatus(
                "accepted" if project.repairs else "skipped",
                risk.value,
                "Repaired by hand.",
                MANUAL_FINGERPRINT,
                repaired=bool(project.repairs),
                warning_boxes=risk.boxes,
            )
        )
