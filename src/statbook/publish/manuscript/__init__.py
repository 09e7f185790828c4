"""The book's source files: which they are, and what they contain."""
