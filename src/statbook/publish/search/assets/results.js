// The search page. The query lives in the address, so Back, Reload and a copied link all keep it.

const PAGE_OF_RESULTS = 20;
const EXCERPT_LENGTH = 260;
const CUE_WORDS = 8;
const REST_MS = 150; // browsers ration changes to the history

const field = document.querySelector(".bd-search-container input");
const [status, list, more] = ["status", "list", "more"].map((part) => document.getElementById(`search-${part}`));
let matches = [];
let timer;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Starts at the sentence that has most of the query, and ends at a word. */
function excerptOf(passage, codes) {
  const sentences = passage.split(/(?<=[.?!]”? )(?=[A-Z“])/);
  const merits = sentences.map((sentence) => coded(wordsIn(sentence))).map((has) => share(codes, (code) => has.includes(code)));
  const first = passage.length > EXCERPT_LENGTH ? merits.indexOf(Math.max(...merits)) : 0;
  const text = sentences.slice(first).join("");
  const end = Math.min(Math.max(EXCERPT_LENGTH, sentences[first].length), 2 * EXCERPT_LENGTH);
  return text.length > end ? `${text.slice(0, text.lastIndexOf(" ", end))} …` : text;
}

function result(found) {
  const { section, reading } = found;
  const { page, passages, heading } = section;
  const number = passageOf(found);
  const passage = passages[number] ?? "";
  const isWanted = (word) => {
    const codes = coded(wordsIn(word));
    return codes !== "" && [...codes].every((code) => reading.codes.includes(code));
  };
  // found.js reads these. It knows the passage by its first words, which outlive most edits to a page.
  const cue = (passage.match(/\b[A-Za-z]{3,}\b/g) ?? []).slice(0, CUE_WORDS).join(" ");
  const mark = [...new Set(passage.split(WORD).filter(isWanted))].join(" ");
  const path = page.address.split("/").map(encodeURIComponent).join("/");
  const href = `${path}?${new URLSearchParams({ passage: cue, mark })}#${encodeURIComponent(section.anchor)}`;
  const place = element("span", { className: "sb-place" }, heading === page.title ? "" : page.title);
  const excerpt = element("p", {}, ...marked(excerptOf(passage, reading.codes), isWanted));
  return element("li", {}, element("a", { href }, element("b", {}, heading), " ", place), excerpt);
}

function summary(query) {
  if (!query) return "Type a concept, an abbreviation, or the name of a call in statbook, R or statsmodels.";
  if (!matches.length) return `Nothing found for “${query}”. Try another name for it, or fewer words.`;
  const { spelling, lacks } = matches[0].reading;
  const asked = spelling ? `“${spelling}”, in place of “${query}”` : `“${query}”`;
  const count = `${matches.length} ${matches.length === 1 ? "section" : "sections"} for ${asked}.`;
  return lacks.length ? `${count} The book does not have “${lacks.join("” or “")}”.` : count;
}

function showUpTo(count) {
  list.append(...matches.slice(list.children.length, count).map(result));
  more.hidden = count >= matches.length;
}

function show(count = PAGE_OF_RESULTS) {
  const query = field.value.trim();
  matches = search(query);
  status.textContent = summary(query);
  list.replaceChildren();
  showUpTo(count);
}

function remember() {
  timer = clearTimeout(timer);
  history.replaceState({ ...history.state, shown: list.children.length }, "", `?${new URLSearchParams({ q: field.value })}`);
}

function arrive() {
  field.value = new URLSearchParams(location.search).get("q") ?? "";
  show(Math.max(history.state?.shown ?? 0, PAGE_OF_RESULTS));
}

field.addEventListener("input", () => {
  show();
  clearTimeout(timer);
  timer = setTimeout(remember, REST_MS);
});
field.form.addEventListener("submit", (event) => {
  event.preventDefault();
  remember();
  list.querySelector("a")?.focus();
});
more.addEventListener("click", () => {
  const shown = list.children.length;
  showUpTo(shown + PAGE_OF_RESULTS);
  list.children[shown].querySelector("a").focus();
  remember();
});
list.addEventListener("click", remember);
addEventListener("beforeunload", () => timer && remember());
arrive();
if (!history.state) field.focus();
