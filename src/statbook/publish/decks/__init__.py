"""Lecture decks: of a chapter, or of a lecturer's file that draws on several."""
