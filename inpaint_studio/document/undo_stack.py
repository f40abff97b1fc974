"""Undo and redo with a memory limit."""

from collections.abc import Callable
from dataclasses import dataclass

from psygnal import Signal

MAX_UNDO_BYTES = 256 << 20
MAX_STEP_COUNT = 1000


@dataclass(frozen=True)
class UndoCommand:
    """A change that is its own inverse: each call of `swap` applies or reverts it in turn."""

    swap: Callable[[], None]
    size_bytes: int


type UndoStep = list[UndoCommand]


class UndoStack:
    """Commands that are pushed between two calls of `commit` form one undo step."""

    changed = Signal()  # emitted once per step, not for each pending command

    def __init__(self, max_bytes: int = MAX_UNDO_BYTES) -> None:
        self._max_bytes = max_bytes
        self._pending_commands: UndoStep = []
        self._undo_steps: list[UndoStep] = []
        self._redo_steps: list[UndoStep] = []
        self.revision = 0  # incremented by every push, undo and redo

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_steps or self._pending_commands)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_steps)

    @property
    def has_pending_commands(self) -> bool:
        return bool(self._pending_commands)

    def push(self, command: UndoCommand) -> None:
        """Apply `command` and add it to the pending step."""
        command.swap()
        self._pending_commands.append(command)
        self.revision += 1

    def commit(self) -> None:
        """End the pending step, and evict the oldest steps that exceed the limits."""
        if not self._pending_commands:
            return
        self._undo_steps.append(self._pending_commands)
        self._pending_commands = []
        self._redo_steps = []
        sizes = [sum(command.size_bytes for command in step) for step in self._undo_steps]
        while len(sizes) > 1 and (sum(sizes) > self._max_bytes or len(sizes) > MAX_STEP_COUNT):
            del sizes[0], self._undo_steps[0]
        self.changed.emit()

    def merge_last_two_steps(self) -> None:
        self._undo_steps[-2:] = [[command for step in self._undo_steps[-2:] for command in step]]

    def clear(self) -> None:
        self._pending_commands = []
        self._undo_steps = []
        self._redo_steps = []
        self.changed.emit()

    def rollback(self) -> None:
        """Revert and discard the pending commands."""
        while self._pending_commands:
            self._pending_commands.pop().swap()
        self.changed.emit()

    def undo(self) -> None:
        self.commit()
        self._transfer_step(self._undo_steps, self._redo_steps)

    def redo(self) -> None:
        self.commit()
        self._transfer_step(self._redo_steps, self._undo_steps)

    def _transfer_step(self, source: list[UndoStep], target: list[UndoStep]) -> None:
        if not source:
            return
        self.revision += 1
        target.append(source.pop()[::-1])
        for command in target[-1]:
            command.swap()
        self.changed.emit()
