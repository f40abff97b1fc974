"""The commands behind the editor's menus and buttons."""
