// Highlighting words, in an excerpt and in the passage that it leads to.

const WORD = /([\p{L}\p{M}\p{N}]+)/u;

/** `text` as pieces to put in a page, with a <mark> around each word that is wanted. */
function marked(text, isWanted) {
  const mark = (textContent) => Object.assign(document.createElement("mark"), { className: "sb-match", textContent });
  return text.split(WORD).map((piece, k) => (k % 2 && isWanted(piece) ? mark(piece) : piece));
}
