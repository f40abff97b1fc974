"""The window's menus, and the navigation between its pages."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QObject, QSettings, QUrl, Signal, Slot
from PySide6.QtGui import QAction, QDesktopServices, QGuiApplication, QImage
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget, QWidget

from inpaint_studio.core.events import EventGenerator
from inpaint_studio.document.document import Document
from inpaint_studio.document.retouching import warm_up_healing
from inpaint_studio.document.review import ReviewItem
from inpaint_studio.document.session import Session
from inpaint_studio.files.disk import format_path
from inpaint_studio.files.error_log import get_log_path
from inpaint_studio.gui import dialogs, recent_files, theme
from inpaint_studio.gui.editor.actions import MenuItems
from inpaint_studio.gui.editor.page import EditorPage
from inpaint_studio.gui.help import HelpWindow
from inpaint_studio.gui.jobs import JobRunner
from inpaint_studio.gui.review.page import ReviewPage
from inpaint_studio.gui.start_screen import StartScreen
from inpaint_studio.gui.widgets import factory
from inpaint_studio.gui.widgets.message_bar import MessageBar
from inpaint_studio.workflows.warm_up import warm_up_steps

if TYPE_CHECKING:  # imported lazily at run time, because it imports pyqtgraph
    from inpaint_studio.gui.wavelets.page import WaveletPage


class MainController(QObject):
    document_title_changed = Signal(str)  # empty unless the editor shows a document

    def __init__(
        self,
        window: QMainWindow,
        pages: QStackedWidget,
        start_screen: StartScreen,
        message_bar: MessageBar,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._pages = pages
        self._start_screen = start_screen
        self._message_bar = message_bar
        self._edited_review_item: ReviewItem | None = None
        self.session = Session()
        self.editor = EditorPage(self.session, message_bar)
        pages.addWidget(self.editor)
        self._build_menus()
        self.editor.set_back_button_visible(False)
        self.editor.editor_actions.back_to_review.triggered.connect(self._return_to_review)
        self.editor.runner.state_changed.connect(self._show_opening_progress)
        self.session.document_replaced.connect(self._on_document_replaced)
        self.session.document_signals.modified_changed.connect(self._update_title)

    @cached_property
    def review_page(self) -> ReviewPage:
        page = ReviewPage(self._message_bar)
        page.edit_requested.connect(self._edit_review_item)
        self._pages.addWidget(page)
        return page

    @cached_property
    def wavelet_page(self) -> WaveletPage:
        from inpaint_studio.gui.wavelets.page import WaveletPage

        page = WaveletPage(self._message_bar)
        page.close_requested.connect(self._show_default_page)
        self._pages.addWidget(page)
        return page

    @cached_property
    def help_window(self) -> HelpWindow:
        return HelpWindow(self._window)

    def _build_menus(self) -> None:
        create_action = partial(factory.create_action, self._window)
        editor_actions = self.editor.editor_actions
        self.dark_theme_action = create_action("&Dark theme", self._switch_theme, checkable=True)
        self.dark_theme_action.setChecked(theme.is_dark_theme())
        self._recent_menu = QMenu("Open &recent", self._window)
        self._recent_menu.aboutToShow.connect(self._populate_recent_menu)
        menus: dict[str, MenuItems] = {
            "&File": [
                editor_actions.open,
                create_action("Open a &folder…", self.choose_directory, ["Ctrl+Shift+O"]),
                self._recent_menu.menuAction(),
                None,
                *editor_actions.file_menu_items,
                None,
                create_action("&Close", self.close_page, ["Ctrl+W"]),
                create_action("&Quit", self._window.close, ["Ctrl+Q"]),
            ],
            "&Edit": [
                *editor_actions.edit_menu_items,
                create_action("&Paste a photo", self._paste_from_clipboard, ["Ctrl+V"]),
            ],
            "&Mask": editor_actions.mask_menu_items,
            "&Repair": [
                *editor_actions.repair_menu_items,
                None,
                create_action("&Wavelet workspace", self.show_wavelets),
            ],
            "&View": [*editor_actions.view_menu_items, None, self.dark_theme_action],
            "&Help": [
                create_action("&Guide", lambda: self.help_window.show_guide(), ["F1"]),
                create_action("&Keys", self._show_keys, ["Ctrl+/"]),
                None,
                create_action("Open the error &log", self._open_error_log),
            ],
        }
        self._menus = menus
        for title, actions in menus.items():
            menu = self._window.menuBar().addMenu(title)
            for action in actions:
                if action:
                    menu.addAction(action)
                else:
                    menu.addSeparator()

    @Slot()
    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        for path in recent_files.list_recent_files():
            label = factory.escape_mnemonics(path.name)
            self._recent_menu.addAction(label, partial(self.open_paths, [path]))

    def _switch_theme(self) -> None:
        is_dark = self.dark_theme_action.isChecked()
        QSettings().setValue("theme", "dark" if is_dark else "light")
        theme.apply_theme(is_dark)
        factory.redraw_icons(self._window)

    def _show_keys(self) -> None:
        sections = {
            title.replace("&", ""): list(filter(None, items))
            for title, items in self._menus.items()
        }
        sections["In a folder review"] = self.review_page.findChildren(QAction)
        self.help_window.show_keys(sections)

    def _open_error_log(self) -> None:
        path = get_log_path()
        if not path.exists():
            self._message_bar.show_info("No internal error has been logged.")
        elif not QDesktopServices.openUrl(QUrl.fromLocalFile(path.absolute())):
            self._message_bar.show_error(f"No application could open {format_path(path)}.")

    def warm_up(self) -> None:
        def compile_kernels_steps() -> EventGenerator[None]:
            yield from warm_up_steps()
            warm_up_healing()

        JobRunner(self).start("", compile_kernels_steps())

    def show_page(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        content = page.centralWidget() if isinstance(page, QMainWindow) else None
        self._message_bar.set_anchor(self.editor.canvas if page is self.editor else content or page)
        self.editor.editor_actions.update_enabled_states()
        self._update_title()

    @Slot()
    def _show_default_page(self) -> None:
        self.show_page(self.editor if self.session.document else self._start_screen)

    def open_paths(self, paths: list[Path]) -> None:
        """Open a single photo or project in the editor, and anything else as a review."""
        if len(paths) == 1 and not paths[0].is_dir():
            self.editor.file_controller.open_path(paths[0])
        elif paths:
            recipe = self.session.recipe.without_paths()
            self.review_page.open_review(paths, recipe, lambda: self._show_review(paths))

    def _show_review(self, paths: list[Path]) -> None:
        if len(paths) == 1:
            recent_files.add_recent_file(paths[0])
        self.show_page(self.review_page)

    def choose_directory(self) -> None:
        if directory := dialogs.ask_directory(self._window, "Open a folder of photos"):
            self.open_paths([directory])

    def _paste_from_clipboard(self) -> None:
        self.open_mime_data(QGuiApplication.clipboard().mimeData())

    def open_mime_data(self, mime_data: QMimeData | None) -> None:
        """Open the files or the image of a drop or a paste."""
        urls = mime_data.urls() if mime_data else []
        if paths := [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]:
            self.open_paths(paths)
        elif mime_data and mime_data.hasImage():
            self.editor.file_controller.paste_image(QImage(mime_data.imageData()))
        else:
            self._message_bar.show_error("There is no picture to paste.")

    def show_wavelets(self) -> None:
        self.wavelet_page.open_document(self.editor.runner.stop_pending_work())
        self.show_page(self.wavelet_page)

    def close_page(self) -> None:
        """Leave the current page. Leaving the editor closes its document."""
        if self.editor.isVisible():
            if not self.editor.save_controller.confirm_discard_changes():
                return
            self.session.set_document(None)
        self._start_screen.refresh()
        self._show_default_page()

    @Slot()
    def _show_opening_progress(self) -> None:
        """The start screen has no job bar, so the editor is shown while the first photo opens."""
        is_on_default_page = self._pages.currentWidget() in (self._start_screen, self.editor)
        if is_on_default_page and not self.session.document:
            self.show_page(self.editor if self.editor.runner.is_busy else self._start_screen)

    def _on_document_replaced(self) -> None:
        document = self.session.document
        item = self._edited_review_item
        if not (document and item and document.photo.path.resolve() == item.source.resolve()):
            self._edited_review_item = None
        self.editor.set_back_button_visible(self._edited_review_item is not None)
        if document:
            self.show_page(self.editor)
        else:
            self._update_title()

    def _edit_review_item(self, item: ReviewItem) -> None:
        def show_document(document: Document) -> None:
            self._edited_review_item = item
            self.editor.file_controller.show_document(document)

        if self.editor.save_controller.confirm_discard_changes():
            steps = item.open_document_steps(self.review_page.form.recipe)
            self.editor.runner.start("Opening", steps, show_document)

    @Slot()
    def _return_to_review(self) -> None:
        """Fill what is still masked, and store the document as the review item's proposal."""
        document = self.editor.runner.stop_pending_work()
        item = self._edited_review_item
        if not document or not item:
            return
        project = document.to_project()

        def store_proposal_steps() -> EventGenerator[None]:
            repairs = project.repairs
            if project.mask:
                fill_result = yield from document.fill_region_steps(project.mask, document.recipe)
                repairs += fill_result.repairs
            item.replace_proposal(replace(project, mask=None, repairs=repairs), document.photo)

        def show_review(_: None) -> None:
            self.show_page(self.review_page)
            self.session.set_document(None)
            self.review_page.refresh()

        self.editor.runner.start(
            "Removing", store_proposal_steps(), show_review, lambda error: document.clear_timeline()
        )

    def _update_title(self) -> None:
        title = ""
        if (document := self.session.document) and self.editor.isVisible():
            title = document.photo.path.name + (" •" if document.is_modified else "")
        self.document_title_changed.emit(title)

    def shut_down(self) -> bool:
        """Stop all jobs and store the layout. Return False if the user cancels."""
        if not self.editor.save_controller.confirm_discard_changes():
            return False
        for runner in self._window.findChildren(JobRunner):
            runner.cancel_and_wait()
        self.editor.shut_down()
        return True
