"""Putting students' queries to the search page. The benchmarks use this too."""

from pathlib import Path

_LINES = Path(__file__).with_name("search_queries.txt").read_text("utf-8").splitlines()
_PAIRS = (line.split(" | ") for line in _LINES if line and not line.startswith("#"))

QUERIES = {query: set(places.split()) for query, places in _PAIRS}
FIELD = ".bd-search-container input"
RESULTS_OF = f"""(query) => {{
  const field = document.querySelector("{FIELD}");
  field.value = query;
  field.dispatchEvent(new Event("input"));
  return [...document.querySelectorAll("#search-list li")].map((item) => ({{
    href: item.querySelector("a").href,
    isOpening: !item.querySelector(".sb-place").textContent,
    excerpt: item.querySelector("p").innerText,
  }}));
}}"""
