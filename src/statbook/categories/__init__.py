"""Regression for a response with several categories, in order or not."""
