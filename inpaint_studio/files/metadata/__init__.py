"""Parsing and filtering of EXIF, XMP, IPTC and Photoshop metadata."""
