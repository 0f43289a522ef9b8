"""Typed answers about what is stored. Commands, messages and the UI share them, so their figures cannot differ."""
