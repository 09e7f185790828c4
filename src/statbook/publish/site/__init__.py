"""From executed notebooks to the pages and files of the site."""
