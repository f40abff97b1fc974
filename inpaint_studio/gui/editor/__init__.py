"""The page for one photo, with its controllers, panels and tools."""
