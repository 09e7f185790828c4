"""Printing with a browser, and binding the book's PDF."""
