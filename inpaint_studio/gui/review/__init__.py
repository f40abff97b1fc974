"""The page that reviews a directory of photos."""
