"""The window. It is the only package that uses Qt."""

# Qt loads the system's libexpat, which can be too old for a Python that brings its own.
import pyexpat  # noqa: F401
