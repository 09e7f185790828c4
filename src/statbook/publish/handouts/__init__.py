"""Chosen exercises as a notebook that stands alone."""
