"""Which document is open."""

from typing import Any

from psygnal import Signal

from inpaint_studio.core.errors import InputError
from inpaint_studio.document.document import Document, DocumentSignals
from inpaint_studio.workflows.recipe import Recipe


class Session:
    """Holds the open document and forwards its signals, so that a view connects only once."""

    document_about_to_be_replaced = Signal()
    document_replaced = Signal()
    settings_rejected = Signal(str)  # the error message

    def __init__(self) -> None:
        self.document_signals = DocumentSignals()
        self._document: Document | None = None
        self._default_recipe = Recipe()

    @property
    def document(self) -> Document | None:
        return self._document

    @property
    def recipe(self) -> Recipe:
        """The recipe of the open document, or else of the last one. The next photo inherits it."""
        return self._document.recipe if self._document else self._default_recipe

    def set_document(self, document: Document | None) -> None:
        self.document_about_to_be_replaced.emit()
        self._default_recipe = self.recipe
        for name, forwarded_signal in self.document_signals.signals.items():
            if self._document:
                self._document.signals[name].disconnect(forwarded_signal)
            if document:
                document.signals[name].connect(forwarded_signal)
        self._document = document
        self.document_replaced.emit()

    def update_settings(self, values: dict[str, Any]) -> None:
        """Change settings of `recipe`. If a value is invalid, emit `settings_rejected` instead."""
        try:
            recipe = self.recipe.changed(**values)
        except InputError as error:
            self.settings_rejected.emit(str(error))
            return
        if self._document:
            self._document.recipe = recipe
        else:
            self._default_recipe = recipe
            self.document_signals.recipe_changed.emit(recipe)
