"""The page that proposes a repair for each photo of a directory, and exports the accepted ones."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal, Slot
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QMainWindow, QSizePolicy, QWidget

from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event
from inpaint_studio.document.review import Review
from inpaint_studio.document.review_comparison import ReviewComparison
from inpaint_studio.document.review_item import ReviewItem, ReviewState
from inpaint_studio.gui import dialogs
from inpaint_studio.gui.jobs import JobRunner, wrap_as_steps
from inpaint_studio.gui.review.comparison_loader import ComparisonLoader
from inpaint_studio.gui.review.comparison_view import ComparisonView
from inpaint_studio.gui.review.filmstrip import (
    STATE_STYLES,
    ReviewListModel,
    create_filmstrip,
    get_state_style,
)
from inpaint_studio.gui.review.overlay_offer import OverlayOffer
from inpaint_studio.gui.review.recipe_form import MaskSource, RecipeForm
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.factory import STRETCH, create_tool_button, format_count
from inpaint_studio.gui.widgets.job_bar import JobBar
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.workflows.recipe import SHARED_OVERLAY, Recipe
from inpaint_studio.workflows.report import PhotoReport

SIDEBAR_WIDTH_PIXELS = 290
MAX_LISTED_COUNT = 3  # of the file names or errors in one message


class ReviewPage(QMainWindow):
    edit_requested = Signal(ReviewItem)

    def __init__(self, message_bar: MessageBar) -> None:
        super().__init__()
        self._message_bar = message_bar
        self.runner = JobRunner(self)
        self.review: Review | None = None
        self.list_model = ReviewListModel(self)
        self.form = RecipeForm()
        self.overlay_offer = OverlayOffer()
        self.filmstrip = create_filmstrip(self.list_model)
        self.comparison_view = ComparisonView()
        self._loader = ComparisonLoader(self)
        self._name_label = factory.create_heading("")
        self.description_label = factory.create_label(wrap=True)
        self.status_label = factory.create_label(is_hint=True)
        self.recursive_checkbox = QCheckBox("Include folders inside")
        create_action = partial(factory.create_action, self)
        self.run_action = create_action(
            "Repair all",
            self._propose_repairs,
            ["Ctrl+R"],
            tooltip="Apply the recipe. Nothing is written yet",
        )
        self.accept_action = create_action(
            "Accept", partial(self._set_state, "accepted"), ["A", "Return"], "accept"
        )
        self.skip_action = create_action(
            "Skip", partial(self._set_state, "skipped"), ["S"], "close"
        )
        self.edit_action = create_action("Fix the mask", self._request_edit, ["F"], "brush")
        self.accept_all_action = create_action("Accept the rest", self._accept_all, ["Ctrl+A"])
        self.export_action = create_action(
            "Export accepted…", self._export_accepted, ["Ctrl+Shift+E"], "export"
        )
        for text, key, step in (("Previous photo", "Left", -1), ("Next photo", "Right", 1)):
            action = create_action(text, partial(self._move_selection, step), [key])
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            self.comparison_view.addAction(action)
        self._build_layout()
        self._loader.changed.connect(self._show_comparison)
        self.runner.failed.connect(message_bar.show_error)
        self.form.failed.connect(message_bar.show_error)
        self.form.changed.connect(self._update_widgets)
        self.overlay_offer.failed.connect(message_bar.show_error)
        self.overlay_offer.accepted.connect(self._remove_shared_overlay)
        self.runner.state_changed.connect(self._update_widgets)
        self.runner.events_received.connect(self._handle_events)
        self.filmstrip.selectionModel().currentChanged.connect(self._update_widgets)
        self.filmstrip.doubleClicked.connect(self._request_edit)
        self.recursive_checkbox.clicked.connect(
            lambda: self.review and self.open_review(list(self.review.inputs), self.form.recipe)
        )

    def _build_layout(self) -> None:
        sidebar = QWidget()
        run_button = create_tool_button(self.run_action, with_text=True, primary=True)
        run_button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        final_buttons = (
            create_tool_button(action, with_text=True)
            for action in (self.accept_all_action, self.export_action)
        )
        sidebar.setLayout(
            factory.create_column_layout(
                self.form,
                self.recursive_checkbox,
                run_button,
                self.overlay_offer,
                STRETCH,
                *final_buttons,
                margin=10,
            )
        )
        sidebar.setFixedWidth(SIDEBAR_WIDTH_PIXELS)
        self.description_label.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )
        decision_layout = factory.create_row_layout(
            self.description_label,
            *(
                create_tool_button(action, with_text=True)
                for action in (self.accept_action, self.skip_action, self.edit_action)
            ),
        )
        decision_layout.setStretchFactor(self.description_label, 1)
        self._name_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        header_layout = factory.create_row_layout(
            self._name_label, self.comparison_view.create_toolbar_layout()
        )
        header_layout.setStretchFactor(self._name_label, 1)
        photo_layout = factory.create_column_layout(
            header_layout, self.comparison_view, decision_layout, self.filmstrip
        )
        photo_layout.setContentsMargins(0, 4, 10, 0)
        central_widget = QWidget()
        central_widget.setLayout(factory.create_row_layout(sidebar, photo_layout))
        self.setCentralWidget(central_widget)
        self.setFocusProxy(self.filmstrip)
        factory.populate_status_bar(self, self.status_label, JobBar(self.runner))

    def open_review(
        self, paths: list[Path], recipe: Recipe, on_loaded: Callable[[], object] = lambda: None
    ) -> None:
        recursive = self.recursive_checkbox.isChecked()

        def show_review(review: Review) -> None:
            self.review = review
            self.form.show_recipe(review.recipe)
            on_loaded()
            self.refresh()
            self._search_overlay()

        self._message_bar.hide()
        self.overlay_offer.stop_search()
        self.overlay_offer.hide()
        self.runner.start(
            "Opening", wrap_as_steps(lambda: Review(paths, recipe, recursive)), show_review
        )

    def refresh(self) -> None:
        """Sort the items, and select the first one that needs a decision."""
        self._loader.clear_cache()
        self.list_model.set_items(self.review.get_sorted_items() if self.review else [])
        self._select_next_proposed(0)
        self.filmstrip.setFocus()

    @property
    def current_item(self) -> ReviewItem | None:
        row = self.filmstrip.currentIndex().row()
        return self.list_model.items[row] if row >= 0 else None

    def _select_next_proposed(self, start_row: int) -> None:
        """Select the first proposed item from `start_row` on, wrapping around at the end."""
        items = self.list_model.items
        rows = [(start_row + offset) % len(items) for offset in range(len(items))]
        row = next(
            (row for row in rows if items[row].status.state == "proposed"),
            min(start_row, len(items) - 1),
        )
        self.filmstrip.setCurrentIndex(self.list_model.index(row))
        self._update_widgets()

    def _move_selection(self, step: int) -> None:
        index = self.list_model.index(self.filmstrip.currentIndex().row() + step)
        if index.isValid():
            self.filmstrip.setCurrentIndex(index)

    def _request_comparisons(self) -> None:
        row = self.filmstrip.currentIndex().row()
        is_needed = row >= 0 and self.isVisible()
        self._loader.request_items(self.list_model.items[row : row + 2] if is_needed else [])

    def showEvent(self, event: QShowEvent) -> None:
        self._request_comparisons()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():  # a minimized window keeps its photos and its view
            self._loader.clear_cache()
            self.overlay_offer.stop_search()

    @Slot()
    def _show_comparison(self) -> None:
        result = self._loader.result
        if isinstance(result, ReviewComparison):
            self.comparison_view.show_comparison(result)
        elif result and (item := self.current_item):
            # The description of a failed item already names the cause.
            self.comparison_view.show_error("" if item.status.state == "failed" else result)
        else:
            self.comparison_view.show_message("Loading…" if self.current_item else "")

    @Slot(list)
    def _handle_events(self, events: list[Event]) -> None:
        if events:
            self._update_widgets()

    @Slot()
    def _update_widgets(self) -> None:
        item = self.current_item
        is_busy = self.runner.is_busy
        proposal_item = item if item and item.has_proposal else None
        self._request_comparisons()
        self._name_label.setText(str(item.relative_path) if item else "")
        self.description_label.setText(
            _describe_item(item) if item else "There are no photos here."
        )
        counts = Counter(listed_item.status.state for listed_item in self.list_model.items)
        count_texts = [
            f"{counts[state]} {style.label.lower()}"
            for state, style in STATE_STYLES.items()
            if counts[state]
        ]
        summary = f"{format_count(len(self.list_model.items), 'photo')}: {', '.join(count_texts)}"
        self.status_label.setText(f"{summary}. {self._describe_skipped_files()}".strip())
        self.accept_action.setEnabled(bool(proposal_item and proposal_item.status.repaired))
        self.skip_action.setEnabled(bool(proposal_item))
        self.edit_action.setEnabled(bool(item) and not is_busy)
        self.run_action.setEnabled(bool(item) and not is_busy)
        is_shared = self.form.recipe.files.overlay == SHARED_OVERLAY
        self.overlay_offer.accept_button.setEnabled(not (is_shared or is_busy))
        self.accept_all_action.setEnabled(counts["proposed"] > 0)
        self.export_action.setEnabled(
            any(listed_item.is_exportable for listed_item in self.list_model.items) and not is_busy
        )
        self.list_model.redraw()

    def _describe_skipped_files(self) -> str:
        names = [path.name for path in self.review.skipped_files] if self.review else []
        listed_names = ", ".join(names[:MAX_LISTED_COUNT]) + ", …" * (len(names) > MAX_LISTED_COUNT)
        return f"Left out {format_count(len(names), 'other file')}: {listed_names}" if names else ""

    def _search_overlay(self) -> None:
        """Look for a shared overlay, unless the recipe names the masks or the logo."""
        files = self.form.recipe.files
        if self.review and not files.selection_path and files.overlay in ("", SHARED_OVERLAY):
            self.overlay_offer.start_search(self.review)

    @Slot()
    def _remove_shared_overlay(self) -> None:
        self.form.select_mask_source(MaskSource.SHARED_OVERLAY)
        self._propose_repairs()

    def _propose_repairs(self) -> None:
        def show_proposals(_: object) -> None:
            self.refresh()
            self._search_overlay()

        if self.review:
            self._message_bar.hide()
            self.overlay_offer.stop_search()
            steps = self.review.propose_repairs_steps(self.form.recipe)
            self.runner.start("Repairing", steps, show_proposals)

    def _set_state(self, state: ReviewState, items: list[ReviewItem] | None = None) -> None:
        try:
            for item in filter(None, [self.current_item] if items is None else items):
                item.set_status(replace(item.status, state=state))
        except InputError as error:
            self._message_bar.show_error(str(error))
        self._select_next_proposed(self.filmstrip.currentIndex().row() + 1)

    def _accept_all(self) -> None:
        proposed_items = [item for item in self.list_model.items if item.status.state == "proposed"]
        self._set_state("accepted", [item for item in proposed_items if item.status.repaired])

    @Slot()
    def _request_edit(self) -> None:
        if self.current_item and not self.runner.is_busy:
            self.edit_requested.emit(self.current_item)

    def _export_accepted(self) -> None:
        def show_summary(rows: list[PhotoReport]) -> None:
            errors = [row.error for row in rows if row.error]
            notes = dict.fromkeys(note for row in rows for note in row.notes)
            summary = f"Exported {format_count(len(rows) - len(errors), 'photo')}."
            if omitted_count := len(self.list_model.items) - len(rows):
                summary += (
                    f" Left out {format_count(omitted_count, 'photo')} without an accepted repair."
                )
            if errors:
                listed_errors = "; ".join(errors[:MAX_LISTED_COUNT])
                self._message_bar.show_error(f"{len(errors)} failed: {listed_errors}. {summary}")
            else:
                self._message_bar.show_info(" ".join([summary, *notes]))

        if self.review and (
            output_directory := dialogs.ask_directory(self, "Export the accepted photos to")
        ):
            self.runner.start(
                "Exporting",
                self.review.export_steps(output_directory, self.form.recipe),
                show_summary,
            )


def _describe_item(item: ReviewItem) -> str:
    status = item.status
    if status.state == "failed":
        return status.note
    if status.state == "waiting":
        return "Repair all proposes a repair for each photo. Nothing is written until you export."
    return f"{get_state_style(item).label}. {status.note}".strip()
