"""Exact removal of an overlay whose matte is known, shared by photos, or repeated in one."""
