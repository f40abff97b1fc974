"""An open photo with its recipe, timeline and saved state."""

from pathlib import Path

from psygnal import Signal, SignalGroup

from inpaint_studio.core.arrays import Pixels
from inpaint_studio.core.boxes import Box
from inpaint_studio.core.events import Event, EventGenerator
from inpaint_studio.core.masks.regions import Detection, MaskRegion
from inpaint_studio.document import detections, filling
from inpaint_studio.document.repaired_image import UNDETECTED_KINDS, RepairedImage
from inpaint_studio.document.timeline import FrameQueue, FrameQueueUpdated, Timeline
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.disk import wrap_file_errors
from inpaint_studio.files.masks import read_mask
from inpaint_studio.files.photo import Photo
from inpaint_studio.files.project import PhotoReference, Project, Repair
from inpaint_studio.workflows.recipe import Recipe

NEVER_SAVED_REVISION = -1


class DocumentSignals(SignalGroup):
    edited = Signal()  # an undo step changed the layers, repairs, detections or dictionary
    recipe_changed = Signal(Recipe)
    timeline_changed = Signal()  # its frames, its position, or whether the display follows it
    modified_changed = Signal(bool)


class Document(RepairedImage):
    """A photo under repair. Only the thread that owns a document modifies it.

    Jobs such as `fill_region_steps` only read it, so they can run on a worker. The owner
    applies their results and, for a live view, passes their events to `record_fill_events`.
    """

    def __init__(self, photo: Photo, recipe: Recipe) -> None:
        super().__init__(photo.decoded_image)
        self.signals = DocumentSignals()
        self.photo = photo
        self.reference = PhotoReference.from_photo(photo)
        self.timeline: Timeline | None = None
        self.is_following_timeline = False  # if so, the display shows the timeline's position
        self._recipe = recipe
        self._project_path: Path | None = None
        self._saved_revision = 0
        self._saved_recipe = recipe
        self._was_modified = False
        self.undo_stack.changed.connect(self._emit_edited)

    @classmethod
    def open_photo_steps(cls, path: Path, recipe: Recipe) -> EventGenerator[Document]:
        document = cls(Photo.open(path), recipe.without_paths())
        yield from document.tile_cache.build_steps()
        return document

    @classmethod
    def open_project_steps(
        cls, path: Path, chosen_photo: Path | None = None
    ) -> EventGenerator[Document]:
        """Open a project file. `chosen_photo` replaces the photo that it refers to."""
        project = Project.load(path)
        with wrap_file_errors(path, "it is damaged"):
            recipe = Recipe().changed(**project.settings)
        document = cls(project.open_photo(chosen_photo), recipe)
        yield from document.tile_cache.build_steps()
        document.record_change(project.repairs, project.dictionary)
        document.paint_region(project.mask)
        document.paint_region(project.exclusion, layer="exclusion")
        document.undo_stack.clear()
        document.mark_saved(path, document.undo_stack.revision, recipe)
        return document

    def load_recipe_files(self) -> None:
        """Load the recipe's exclusion mask and dictionary, unless the document has its own."""
        files = self.recipe.files
        if files.exclude and not self.pixel_counts["exclusion"]:
            exclusion_mask = read_mask(files.exclude, self.shape)
            self.paint_region(MaskRegion.from_mask(exclusion_mask), layer="exclusion")
        if files.dictionary and not self.dictionary:
            self.record_change(self.repairs, Dictionary.load(files.dictionary))
        self.undo_stack.commit()

    def to_project(self) -> Project:
        return Project(
            photo=self.reference,
            mask=self.get_layer_region("mask"),
            exclusion=self.get_layer_region("exclusion"),
            repairs=self.repairs,
            settings=self.recipe.to_flat_dict(),
            dictionary=self.dictionary,
        )

    @property
    def recipe(self) -> Recipe:
        return self._recipe

    @recipe.setter
    def recipe(self, recipe: Recipe) -> None:
        if recipe != self._recipe:
            self._recipe = recipe
            self.signals.recipe_changed.emit(recipe)
            self._emit_modified_change()

    @property
    def project_path(self) -> Path | None:
        return self._project_path

    @project_path.setter
    def project_path(self, path: Path | None) -> None:
        self._project_path = path
        self._emit_modified_change()

    @property
    def saved_revision(self) -> int:
        """The revision of the undo stack that was last saved or exported."""
        return self._saved_revision

    @saved_revision.setter
    def saved_revision(self, revision: int) -> None:
        self._saved_revision = revision
        self._emit_modified_change()

    @property
    def is_modified(self) -> bool:
        """Whether closing the document would lose work."""
        if self._project_path and self._recipe != self._saved_recipe:
            return True
        has_content = self.repairs or any(self.pixel_counts.values()) or self._project_path
        return bool(has_content) and self.undo_stack.revision != self._saved_revision

    def mark_saved(self, project_path: Path, revision: int, recipe: Recipe) -> None:
        """Record that `project_path` holds `revision` and `recipe`, which may be outdated."""
        self._project_path = project_path
        self._saved_recipe = recipe
        self.saved_revision = revision

    def mark_never_saved(self) -> None:
        """Detach the document from its project file, as after a recovery from an autosave."""
        self._project_path = None
        self.saved_revision = NEVER_SAVED_REVISION

    def _emit_edited(self) -> None:
        self.signals.edited.emit()
        self._emit_modified_change()

    def _emit_modified_change(self) -> None:
        if self.is_modified != self._was_modified:
            self._was_modified = self.is_modified
            self.signals.modified_changed.emit(self._was_modified)

    def get_display_data(self, box: Box) -> tuple[Pixels, Pixels]:
        pixels, mask_bits = super().get_display_data(box)
        if self.timeline and self.is_following_timeline:
            return self.timeline.composite_frame(box, pixels, mask_bits)
        return pixels, mask_bits

    def follow_timeline(self, enabled: bool) -> None:
        """Display the timeline's position if `enabled`, and otherwise `image`."""
        if self._set_following_timeline(enabled):
            self.signals.timeline_changed.emit()

    def seek_timeline(self, position: int) -> None:
        """Display `position` of the timeline. The last position displays `image`."""
        if self.timeline:
            self._invalidate_colours(self.timeline.seek(position))
            self._set_following_timeline(position < len(self.timeline.frames))
            self.signals.timeline_changed.emit()

    def clear_timeline(self) -> None:
        self._set_following_timeline(False)
        self.timeline = None
        self.signals.timeline_changed.emit()

    def record_fill_events(self, *events: Event) -> None:
        """Update the timeline from events of `fill_region_steps`. Other events are ignored."""
        updates = [event for event in events if isinstance(event, FrameQueueUpdated)]
        if updates:
            self._drain_frame_queue(updates[-1].frame_queue)
            self.signals.timeline_changed.emit()

    def _drain_frame_queue(self, frame_queue: FrameQueue) -> None:
        timeline = frame_queue.timeline
        if timeline is not self.timeline:
            self._set_following_timeline(False)
            self.timeline = timeline
            self.is_following_timeline = True  # an empty timeline invalidates no tile
        for _ in range(len(frame_queue.frames)):
            self._invalidate_colours(timeline.add_frame(frame_queue.frames.popleft()))

    def _set_following_timeline(self, enabled: bool) -> bool:
        """Return whether the display changed."""
        if not self.timeline or enabled == self.is_following_timeline:
            return False
        self.is_following_timeline = enabled
        self._invalidate_colours([self.timeline.box])
        return True

    def _invalidate_colours(self, boxes: list[Box]) -> None:
        for box in boxes:
            self.tile_cache.invalidate(box, include_colours=True)

    fill_region_steps = filling.fill_region_steps

    def apply_fill_result(self, fill_result: filling.FillResult) -> None:
        """Add the repairs, unmask their regions and drop their detections, as one undo step."""
        self._drain_frame_queue(fill_result.frame_queue)
        self.is_following_timeline = False  # the last frame equals the result, so no tile is stale
        self.record_change(self.repairs + fill_result.repairs, fill_result.dictionary)
        for repair in fill_result.repairs:
            self.paint_region(repair.region, value=False)
        detections.replace_detections(self, fill_result.repaired_detections, fill_result.residues)
        self.undo_stack.commit()
        self.signals.timeline_changed.emit()

    def add_detections(self, added: list[Detection]) -> None:
        """List `added`, so that a fill knows what they are. The caller commits the undo step."""
        detections.replace_detections(self, [], added)

    def revert_repairs(self, repairs: list[Repair], keep_mask: bool) -> None:
        """Remove `repairs`, as one undo step. With `keep_mask`, their regions are masked again."""
        self.clear_timeline()
        self.record_change(tuple(repair for repair in self.repairs if repair not in repairs))
        if keep_mask:
            for repair in repairs:
                self.paint_region(repair.region)
            self.add_detections(
                [
                    Detection(repair.region, 1, True, repair.kind)
                    for repair in repairs
                    if repair.kind not in UNDETECTED_KINDS
                ]
            )
        self.undo_stack.commit()
