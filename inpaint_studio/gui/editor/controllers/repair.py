"""The commands that detect damage, learn a dictionary and fill the mask."""

import time

from PySide6.QtCore import QObject, Signal, Slot

from inpaint_studio.core.events import EventGenerator
from inpaint_studio.core.masks.regions import Detection, MaskRegion, merge_regions
from inpaint_studio.document import detections, logo_removal
from inpaint_studio.document.document import Document
from inpaint_studio.document.filling import FillResult, create_inpainting_input
from inpaint_studio.document.retouching import SEED_MODULUS
from inpaint_studio.document.session import Session
from inpaint_studio.files.dictionary import Dictionary
from inpaint_studio.files.project import Repair
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.editor import labels
from inpaint_studio.gui.editor.controllers.files import PHOTO_SUFFIXES
from inpaint_studio.gui.editor.job_runner import EditorJobRunner
from inpaint_studio.gui.widgets.factory import format_count
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.workflows.detection_input import detect_damage_steps
from inpaint_studio.workflows.recipe import Recipe
from inpaint_studio.workflows.repair import learn_dictionary_steps

# Learn and Fill are slowed so that the user can watch them. Remove runs at full speed.
LEARN_STEP_DELAY_SECONDS = 0.025
FILL_STEP_DELAY_SECONDS = 0.06


class RepairController(QObject):
    detections_need_review = Signal()
    search_finished = Signal()  # it found something, and no removal follows
    repairs_recomputed = Signal(list)  # the new repairs
    learning_requested = Signal()
    status_message_changed = Signal(str)

    def __init__(self, session: Session, runner: EditorJobRunner, message_bar: MessageBar) -> None:
        super().__init__(runner)
        self._session = session
        self._runner = runner
        self._message_bar = message_bar
        self._heal_queue: list[MaskRegion] = []
        session.document_replaced.connect(self._clear_heal_queue)
        runner.state_changed.connect(self._run_heal_queue)

    def detect_damage(self, then_remove: bool = False) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        settings = document.recipe.detect

        def apply_detections(found: list[Detection]) -> None:
            detections.apply_search_result(document, found, settings)
            uncertain_count = sum(not detection.is_confident for detection in found)
            self.status_message_changed.emit(
                f"{format_count(len(found), 'detection')}, {uncertain_count} with low confidence."
            )
            if not found:
                self._message_bar.show_info(
                    f"Found nothing for “{labels.format_target(settings.target)}”. Choose another "
                    "target beside Detect, raise the sensitivity, or paint over the damage."
                )
            elif then_remove and uncertain_count < len(found):
                self.remove_damage()
            else:
                self.search_finished.emit()
            if uncertain_count:
                self.detections_need_review.emit()

        self._message_bar.hide()
        steps = detect_damage_steps(document.decoded_image, document.image, settings)
        self._runner.start("Detecting", steps, apply_detections, is_read_only=True)

    def remove_damage(self) -> None:
        """Learn a dictionary and fill the mask. If the mask is empty, detect damage first."""
        if not (document := self._runner.stop_pending_work()):
            return
        if region := document.get_layer_region():
            steps = document.fill_region_steps(region, document.recipe)
            self._start_fill(document, "Removing", steps)
        else:
            self.detect_damage(then_remove=True)

    def remove_logo(self) -> None:
        """Ask for the file of a logo, and invert it wherever it fits in the photo."""
        parent = self._message_bar.window()
        path = dialogs.ask_open_path(parent, "Choose your logo", "Pictures", PHOTO_SUFFIXES)
        if not (path and (document := self._runner.stop_pending_work())):
            return

        def apply_repair(repair: Repair) -> None:
            logo_removal.apply_logo_repair(document, repair)
            self.status_message_changed.emit("Removed the logo. Hold \\ for the original.")

        self._message_bar.hide()
        steps = logo_removal.compute_logo_repair_steps(document, path)
        self._runner.start("Removing the logo", steps, apply_repair, is_read_only=True)

    def fill_mask(self) -> None:
        """Fill the mask slowly with the current dictionary, without unblending."""
        document = self._runner.stop_pending_work()
        if document and (region := document.get_layer_region()):
            dictionary = document.dictionary or Dictionary.load_builtin()
            steps = document.fill_region_steps(region, document.recipe, dictionary, unblend=False)
            self._start_fill(document, "Filling", steps, step_delay_seconds=FILL_STEP_DELAY_SECONDS)

    def learn_dictionary(self, continue_training: bool = False) -> None:
        if not (document := self._runner.stop_pending_work()):
            return
        initial_dictionary = document.dictionary if continue_training else None
        # Continued training needs another seed, so that it samples other patches.
        recipe = _reseed_recipe(document) if continue_training else document.recipe

        def learn_steps() -> EventGenerator[Dictionary]:
            inpainting_input = create_inpainting_input(document, document.get_layer_region())
            return (yield from learn_dictionary_steps(inpainting_input, recipe, initial_dictionary))

        self.learning_requested.emit()
        self._runner.start(
            "Learning",
            learn_steps(),
            document.set_dictionary,
            step_delay_seconds=LEARN_STEP_DELAY_SECONDS,
        )

    @Slot(list)
    def heal_regions(self, regions: list[MaskRegion]) -> None:
        """Fill `regions` now, or as soon as the running job has ended."""
        self._heal_queue += regions
        self._run_heal_queue()

    def _clear_heal_queue(self) -> None:
        self._heal_queue = []

    @Slot()
    def _run_heal_queue(self) -> None:
        document = self._session.document
        if self._runner.is_busy or not document:
            return
        queued_region = merge_regions(self._heal_queue)
        self._clear_heal_queue()
        if not queued_region:
            return
        # The user can have erased part of a stroke while it was queued.
        hole_mask = queued_region.mask & document.mask[queued_region.box.slices]
        if region := MaskRegion.from_mask(hole_mask, *queued_region.box[:2]):
            steps = document.fill_region_steps(region, document.recipe, surroundings_only=True)
            self._start_fill(document, "Healing", steps, merge_undo_steps=True)

    def revert_repairs(self, repairs: list[Repair]) -> None:
        if document := self._runner.stop_pending_work():
            document.revert_repairs(repairs, keep_mask=False)

    def recompute_repairs(self, repairs: list[Repair]) -> None:
        """Fill the regions of `repairs` again, with the current settings and another seed."""
        document = self._runner.stop_pending_work()
        if document and (region := merge_regions([repair.region for repair in repairs])):
            document.revert_repairs(repairs, keep_mask=True)
            recipe = _reseed_recipe(document)
            steps = document.fill_region_steps(region, recipe, surroundings_only=True)
            self._start_fill(document, "Filling again", steps, merge_undo_steps=True, select=True)

    def _start_fill(
        self,
        document: Document,
        title: str,
        steps: EventGenerator[FillResult],
        *,
        step_delay_seconds: float = 0,
        merge_undo_steps: bool = False,
        select: bool = False,
    ) -> None:
        """With `merge_undo_steps`, the fill and the edit that caused it are one undo step.

        With `select`, the new repairs are selected.
        """
        start_time = time.perf_counter()
        start_revision = document.undo_stack.revision

        def apply_result(fill_result: FillResult) -> None:
            was_edited_during_job = document.undo_stack.revision != start_revision
            document.apply_fill_result(fill_result)
            if merge_undo_steps and not was_edited_during_job:
                document.undo_stack.merge_last_two_steps()
            if select:
                self.repairs_recomputed.emit(list(fill_result.repairs))
            elapsed_seconds = time.perf_counter() - start_time
            self.status_message_changed.emit(
                f"Repaired {format_count(len(fill_result.repairs), 'region')} "
                f"in {elapsed_seconds:.1f} s. Hold \\ for the original."
            )
            if fill_result.residues:
                self.detections_need_review.emit()

        def discard_fill(error: Exception | None) -> None:
            self._clear_heal_queue()
            document.clear_timeline()

        self._message_bar.hide()
        self._runner.start(
            title, steps, apply_result, discard_fill, step_delay_seconds, is_read_only=True
        )


def _reseed_recipe(document: Document) -> Recipe:
    """Return the document's recipe with a seed that differs at each revision."""
    seed = (document.recipe.fill.seed + document.undo_stack.revision) % SEED_MODULUS
    return document.recipe.changed(seed=seed)
