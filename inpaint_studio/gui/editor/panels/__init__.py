"""The dockable panels of the editor. Each is created when it is first shown."""
