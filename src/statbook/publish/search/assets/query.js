// From what was typed to its readings: strings of codes (see index.py), each with a trust of up to 1.

const MOST_LETTERS = 200;
const MOST_WORDS = 12;
const MOST_READINGS = 24;
const LONG_WORD = 8; // letters
const ENDING = /^.?(ness|ing|ed|ers?|it(y|ies)|ly|al|ally|a?tions?|i[sz](ed?|ing|ation))$/;
const TRUST = { synonym: 0.95, respaced: 0.95, guess: 0.9, doubt: 0.8, dropped: 0.5 };

const index = window.statbookIndex;
const codeOf = new Map(index.words.map((word, k) => [word, index.codes[k]]));
const ignored = new Set(index.ignored);
const synonyms = new Map(index.synonyms);
const sections = index.pages.flatMap((page) => page.sections.map((section) => Object.assign(section, { page })));
for (const section of sections) section.named = section.names.map(([codes]) => codes).join(" ");
const allNames = [...synonyms.keys(), ...sections.map(({ named }) => named)].join(" ");
const allCodes = [...sections.map(({ codes }) => codes), allNames].join(" ");

/** As `words_in` in words.py. */
function wordsIn(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]|['’]s\b/g, "");
  return bare.match(/[a-z]+|[0-9]+|[α-ω]/g) ?? [];
}

/** Whether so many slips can turn `a` into `b`. A slip adds, drops or changes a letter, or swaps two. */
function isWithin(slips, a, b) {
  if (Math.abs(a.length - b.length) > slips) return false;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  if (same === a.length || same === b.length) return true;
  if (!slips) return false;
  const mends = (i, j) => isWithin(slips - 1, a.slice(same + i), b.slice(same + j));
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return mends(1, 1) || mends(1, 0) || mends(0, 1) || (isSwap && mends(2, 2));
}

/** Of the words that pass a test, the likeliest: those in names, and then the commonest. */
function likeliest(passes) {
  const isNamed = (word) => allNames.includes(codeOf.get(word));
  const words = index.words.filter(passes).slice(0, 50).sort((a, b) => isNamed(b) - isNamed(a));
  return words.filter((word, k) => words.findIndex((other) => codeOf.get(other) === codeOf.get(word)) === k).slice(0, 4);
}

/** The pairs of words, side by side in some name, that make this one when run together. */
function splitsOf(word) {
  if (/\d/.test(word)) return [];
  const pairs = [...word].map((_, k) => [word.slice(0, k), word.slice(k)]);
  return pairs.filter((pair) => coded(pair).length === 2 && allNames.includes(coded(pair))).map((pair) => pair.join(" "));
}

/** A word that the book lacks may be mistyped, unfinished, or another form of one that it has. */
function guessesAt(word) {
  if (!/^[a-z]{3,}$/.test(word)) return [];
  const near = (slips) => likeliest((known) => isWithin(slips, word, known));
  const guesses = [...near(1), ...likeliest((known) => known.startsWith(word))];
  if (guesses.length) return guesses;
  const root = (known) => known.length >= 4 && word.startsWith(known) && ENDING.test(word.slice(known.length));
  const isSlipOfIgnored = index.ignored.some((known) => isWithin(1, word, known));
  return [...likeliest(root), ...(word.length >= LONG_WORD ? near(2) : []), ...(isSlipOfIgnored ? [""] : [])];
}

function coded(words) {
  return words.map((word) => codeOf.get(word) ?? "").join("");
}

/** What the word at `k` may stand for, as [words, trust, how many typed words that uses up]. */
function optionsAt(words, k) {
  const word = words[k];
  const joined = word + words[k + 1];
  const options = k + 1 < words.length && codeOf.has(joined) ? [[joined, TRUST.respaced, 2]] : [];
  if (ignored.has(word)) return [[word, 1, 1], ...options];
  options.push(...splitsOf(word).map((pair) => [pair, TRUST.respaced, 1]));
  if (!codeOf.has(word)) {
    const guesses = guessesAt(word).map((guess, rank) => [guess, TRUST.guess - rank / 50, 1]);
    // A short word may be one that the book lacks, and be near another by chance. A long one seldom is.
    const isSurelyMistyped = guesses.length && word.length >= LONG_WORD;
    return [...(isSurelyMistyped ? [] : [[word, 1, 1]]), ...options, ...guesses];
  }
  // A slip may make another real word, as in "principle components". Its neighbours give it away.
  const [before, after] = [coded(words.slice(0, k)).slice(-1), coded(words.slice(k + 1)).slice(0, 1)];
  const fits = (code, text) => (before && text.includes(before + code)) || (after && text.includes(code + after));
  const isDoubtful = word.length >= 4 && (before || after) && !fits(codeOf.get(word), allCodes);
  const slips = word.length >= LONG_WORD && !allNames.includes(codeOf.get(word)) ? 2 : 1;
  const others = isDoubtful ? likeliest((known) => isWithin(slips, word, known) && fits(codeOf.get(known), allNames)) : [];
  return [[word, 1, 1], ...options, ...others.map((other) => [other, TRUST.doubt, 1])];
}

/** The most trusted ways to get through `length` items, where `stepsAt` gives [piece, trust, items used]. */
function paths(length, stepsAt) {
  const from = { [length]: [{ pieces: [], trust: 1 }] };
  for (let k = length - 1; k >= 0; k--) {
    from[k] = mostTrusted(
      stepsAt(k).flatMap(([piece, trust, used]) =>
        from[k + used].map((rest) => ({ pieces: [piece, ...rest.pieces], trust: trust * rest.trust })),
      ),
    );
  }
  return from[0];
}

function mostTrusted(readings) {
  return readings.sort((a, b) => b.trust - a.trust).slice(0, MOST_READINGS);
}

function synonymsAt(codes, k) {
  const steps = [[codes[k], 1, 1]];
  for (let used = codes.length - k; used > 0; used--) {
    const phrase = codes.slice(k, k + used);
    // A name for the whole query is surer than one for a part of it.
    const trust = TRUST.synonym - (codes.length - used) / 100;
    for (const other of synonyms.get(phrase) ?? []) if (other !== phrase) steps.push([other, other ? trust : TRUST.dropped, used]);
  }
  return steps;
}

/** The words of a query, without the frame of a question or the module of a call. */
function subjectOf(query) {
  const subject = query
    .slice(0, MOST_LETTERS)
    .replace(/^(\s*what do(?:es)? .+) mean\W*$/i, "$1")
    .replace(/\b(do|should|can|did|would|am|if|when) i\b/gi, "$1") // not the I of "type I"
    .replace(/ (in|with|using) (r|python|statsmodels|scipy|statbook)\W*$/i, "")
    .replace(/\b\w+::(?=\w)|\b(statsmodels|scipy|sm|smf|stats|np|pd)\.(\w+\.)*(?=\w)/g, "")
    .replace(/[A-Za-z]+/g, (word) => (codeOf.has(word.toLowerCase()) ? word : word.replace(/(?<=[a-z]{2})(?=[A-Z])/g, " ")));
  return wordsIn(subject).slice(0, MOST_WORDS);
}

/** Each reading also has its `spelling`, if that differs from the query's, and the words that the book `lacks`. */
function readingsOf(query) {
  const words = subjectOf(query);
  const readings = paths(words.length, (k) => optionsAt(words, k)).flatMap(({ pieces, trust }) => {
    const spelt = pieces.flatMap(wordsIn);
    const lacks = spelt.filter((word) => !codeOf.has(word) && !ignored.has(word));
    const spelling = spelt.join("") === words.join("") ? "" : spelt.join(" ");
    const codes = coded(spelt);
    return paths(codes.length, (k) => synonymsAt(codes, k)).map((path) => (
      { codes: path.pieces.join(""), trust: trust * path.trust * 0.5 ** lacks.length, spelling, lacks }
    ));
  });
  const sorted = readings.filter(({ codes }) => codes).sort((a, b) => b.trust - a.trust);
  return mostTrusted(sorted.filter(({ codes }, k) => sorted.findIndex((other) => other.codes === codes) === k));
}
