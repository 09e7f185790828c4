// Which sections answer a query. A section scores by its names, which say what it teaches, and by its
// text. Every part of a score is a share of the query, so that different readings can be compared.

const NAME_WEIGHT = 2.5;
const EVERYDAY_RARITY = 4.3; // that of a word in one section in seventy
const SLIGHT_PASSAGE = 15; // words: one that only leads in to the next
const IN_TITLE = 0.8; // the worth of a word in the title of a section's page
const LEAST_SHARE = 0.45; // of the query, that a section must have
const LEAST_SCORE = 0.15; // as a share of the best

const usualLength = allCodes.length / sections.length;
const rarities = new Map();
const firstToCall = new Map();
for (const section of sections) {
  for (const [name, , , isCall] of section.names) if (isCall && !firstToCall.has(name)) firstToCall.set(name, section);
}

function timesIn(text, part) {
  let times = 0;
  for (let at = -1; (at = text.indexOf(part, at + 1)) >= 0; ) times++;
  return times;
}

/** Inverse document frequency. */
function rarity(code) {
  if (!rarities.has(code)) {
    const users = sections.filter(({ codes }) => codes.includes(code)).length;
    rarities.set(code, Math.log(1 + sections.length / (users + 5)));
  }
  return rarities.get(code);
}

/** The mean of `credit` over some codes, in which rare ones count for more. */
function share(codes, credit) {
  let [earned, possible] = [0, 0];
  for (const code of codes) {
    earned += rarity(code) * credit(code);
    possible += rarity(code);
  }
  return earned / possible;
}

/** From 0 towards 1 as a section repeats a word or phrase, and more slowly in a long one, as in BM25. */
function dwelling({ codes }, part) {
  const times = timesIn(codes, part);
  return times / (times + 1 + codes.length / usualLength);
}

/** A call fits only whole, best where the book first makes it, and poorly if it is also an everyday word. */
function fitOfCall(call, section, codes) {
  const isFirst = section === firstToCall.get(call);
  const isEveryday = call.length === 1 && rarity(call) < EVERYDAY_RARITY;
  return share(codes, (code) => call.includes(code)) ** 2 * (isFirst ? 1.4 : 1) * (isEveryday ? 0.4 : 1);
}

/** A name fits if it has the query's words and no others. Words nearby make up in part for missing ones. */
function fitOfName([name, weight, , isCall], section, codes) {
  if (isCall) return codes.includes(name) ? weight * fitOfCall(name, section, codes) : 0;
  if (![...codes].some((code) => name.includes(code))) return 0;
  const nearby = (code) => (section.page.titleCodes.includes(code) ? IN_TITLE : section.named.includes(code) ? 0.7 : 0.4 * section.codes.includes(code));
  const answered = share(codes, (code) => (name.includes(code) ? 1 : nearby(code)));
  const asked = share(name, (code) => codes.includes(code));
  return weight * answered ** 2 * (0.25 + 0.75 * asked) * (name.includes(codes) ? 1 : 0.9);
}

function match(section, reading, pageDwelling) {
  const { codes, trust } = reading;
  const isOwn = (code) => section.codes.includes(code) || section.named.includes(code);
  if (![...codes].some(isOwn)) return null;
  // A section need not repeat what its chapter is about.
  const present = share(codes, (code) => isOwn(code) || IN_TITLE * section.page.titleCodes.includes(code));
  if (present < LEAST_SHARE) return null;
  const fits = section.names.map((name) => ({ name, fit: fitOfName(name, section, codes) })).sort((a, b) => b.fit - a.fit);
  const named = (fits[0]?.fit ?? 0) + 0.15 * (fits[1]?.fit ?? 0);
  // The longer a phrase, the less likely it is to be there by chance.
  const phrase = 0.5 * (1 + Math.min(codes.length, 3)) * dwelling(section, codes);
  const text = 0.6 * share(codes, (code) => dwelling(section, code)) + phrase;
  const score = (NAME_WEIGHT * named + text + 0.4 * pageDwelling.get(section.page)) * present * trust;
  return { section, reading, fits, score };
}

/** The passage that a well-fitting name points at, or else the first with most of the query. */
function passageOf({ section, reading: { codes }, fits }) {
  const merits = section.codes.split(" ").map((passage, k) => {
    const pointed = Math.max(0, ...fits.filter(({ name }) => name[2] === k).map(({ fit }) => fit));
    return share(codes, (code) => passage.includes(code)) + 0.3 * passage.includes(codes) + pointed - 0.4 * (passage.length < SLIGHT_PASSAGE);
  });
  return merits.indexOf(Math.max(...merits));
}

/** The best match in each section that has one, best first. */
function search(query) {
  // One who types a call wants its entry in the reference, as much as the lesson.
  const isCall = /\bsb\.|[a-z]_[a-z]{2}/i.test(query);
  const best = new Map();
  for (const reading of readingsOf(query)) {
    const times = (page) => page.sections.reduce((sum, { codes }) => sum + timesIn(codes, reading.codes), 0);
    const pageDwelling = new Map(index.pages.map((page) => [page, 1 - 10 / (10 + times(page))]));
    for (const section of sections) {
      const found = match(section, reading, pageDwelling);
      if (!found) continue;
      found.score *= isCall && section.isEntry ? 1 : section.weight;
      if (found.score > (best.get(section)?.score ?? 0)) best.set(section, found);
    }
  }
  const matches = [...best.values()].sort((a, b) => b.score - a.score);
  return matches.filter(({ score }) => score >= LEAST_SCORE * matches[0].score);
}
