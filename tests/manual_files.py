"""Synthetic stand-ins for the user's files that the manual names: a function for each page."""
