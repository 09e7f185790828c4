"""Search over the sections of the built site: its index, its page, and arriving at a result."""
