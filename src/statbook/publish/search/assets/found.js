// Arriving from a search: unfold the passage that the address names, and highlight it. place.js scrolls to it.

/** The block in which these words, in order, are soonest over. */
function blockWith(words, section) {
  const endIn = ({ textContent }) => words.reduce((from, word) => textContent.indexOf(word, from) + 1 || Infinity, 0);
  const blocks = [...section.querySelectorAll("p, tr, figcaption")].filter((block) => !block.closest(".solution, .hint"));
  const ends = blocks.map(endIn);
  const least = Math.min(...ends);
  return least < Infinity ? blocks[ends.indexOf(least)] : null;
}

function highlight(passage, words) {
  const texts = [passage, ...passage.querySelectorAll("*")]
    .filter((part) => !part.closest(".math, svg"))
    .flatMap((part) => [...part.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE));
  for (const text of texts) text.replaceWith(...marked(text.data, (word) => words.includes(word)));
  passage.normalize();
}

addEventListener("DOMContentLoaded", () => {
  const address = new URLSearchParams(location.search);
  const [cue, words] = ["passage", "mark"].map((name) => address.get(name)?.split(" ") ?? []);
  const target = cue[0] && document.getElementById(new URLSearchParams(`id=${location.hash.slice(1)}`).get("id"));
  const passage = target && blockWith(cue, target.closest("section, dl"));
  if (!passage) return;
  passage.closest(".toggle-hidden")?.querySelector(".toggle-button").click();
  highlight(passage, words);
  passage.classList.add("sb-found");
  // A passage near its heading is best read from there. So is any other, once the reader moves on.
  const box = passage.closest("figure, .admonition") ?? passage;
  if (passage.getBoundingClientRect().bottom - target.getBoundingClientRect().top < innerHeight * 0.7) return;
  const landing = box.offsetHeight < innerHeight * 0.7 ? box : passage;
  landing.classList.add("sb-landing");
  addEventListener("popstate", () => landing.classList.remove("sb-landing"), { capture: true });
});
