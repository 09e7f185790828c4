// Starts reveal.js, and joins the figures to its keys, its notes window, its overview and its printing.
(() => {
"use strict";

const { figures } = statbookFigures;
const isPrintView = /print-pdf/i.test(location.search);

// Keys. They go by code, since that is all that the notes window passes on.

const [ENTER, ESCAPE, SPACE] = [13, 27, 32];
const [PAGE_UP, PAGE_DOWN, END, HOME, LEFT, UP, RIGHT, DOWN] = [33, 34, 35, 36, 37, 38, 39, 40];
const DIRECTIONS = { [SPACE]: 1, [PAGE_DOWN]: 1, [RIGHT]: 1, [DOWN]: 1, [PAGE_UP]: -1, [LEFT]: -1, [UP]: -1 };
const KEYS_KEPT = { input: [END, HOME, LEFT, UP, RIGHT, DOWN], button: [SPACE] };

/** Reveal the answer to a guess, or take a step. Returns whether there was either to do. */
function advance(figure, direction) {
  if (!figure.guess?.isOpen) return figure.controls.some((control) => control.step?.(direction));
  if (direction > 0) figure.guess.skip();
  return direction > 0;
}

function within(selector) {
  return figures.filter(({ element }) => element.matches(selector));
}

/** A control keeps only the keys that work it, and a figure takes its steps before the slide turns. */
function isKeyForDeck(event) {
  const { keyCode, target } = event;
  if (keyCode === ENTER && Reveal.isOverview()) Reveal.toggleOverview(false);
  if (["Tab", "Enter", "Shift"].includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return true;
  if (target?.closest?.(".sb-figure")) {
    if (KEYS_KEPT[target.localName]?.includes(keyCode)) return false;
    target.blur();
    if (keyCode === ESCAPE) return false;
  } else if (document.activeElement.closest(".sb-figure")) {
    document.activeElement.blur();
  }
  const direction = DIRECTIONS[keyCode];
  if (!direction || event.shiftKey || Reveal.isOverview() || Reveal.isPaused()) return true;
  const inView = within("section.present .sb-slide *:not(.fragment:not(.visible) *)");
  if (!inView.some((figure) => advance(figure, direction))) return true;
  event.preventDefault?.();
  return false;
}

/** After a drag, hand the arrow keys back too, since some clickers send those. */
function releaseKeys(click) {
  if (click.detail && click.target.closest(".sb-figure")) document.activeElement.blur();
}

// The notes window. It shows this deck again in two frames, which from disk can only exchange messages.

function keepWindowsInStep() {
  const projector = parent !== window && /receiver/.test(location.search) ? parent.opener : null;
  const touched = new Set();
  let notesWindow = null;
  let isFollowing = false;

  const frames = () => Array.from({ length: notesWindow?.length ?? 0 }, (_, k) => notesWindow[k]);
  const peers = () => (projector ? [projector] : frames());
  const send = (windows, some, isGreeting = false) => {
    const states = Object.fromEntries([...some].map(({ element, state }) => [element.id, state]));
    for (const peer of windows) peer.postMessage({ statbookStates: states, isGreeting }, "*");
  };

  function follow(figure, { setting, guess }) {
    isFollowing = true;
    figure.guess?.choose(guess);
    for (const control of figure.controls) control.move(control.understand(`${setting[control.name]}`));
    isFollowing = false;
  }

  for (const figure of figures) {
    const tell = () => {
      touched.add(figure);
      if (!isFollowing) send(peers(), [figure]);
    };
    for (const name of ["sb-moved", "sb-revealed"]) figure.element.addEventListener(name, tell);
  }
  // Whichever side has just been loaded greets the other, and is told what it has missed.
  addEventListener("message", ({ source, data }) => {
    if (!projector && source?.parent?.opener === window && source.parent !== notesWindow) {
      notesWindow = source.parent;
      send(peers(), [], true);
    }
    if (!data?.statbookStates || !peers().includes(source)) return;
    const moved = figures.filter(({ element }) => data.statbookStates[element.id]);
    for (const figure of moved) follow(figure, data.statbookStates[figure.element.id]);
    if (data.isGreeting) send([source], touched);
    else send(peers().filter((peer) => peer !== source), moved);
  });
  send(peers(), [], true);
}

// Printing. A figure that has not come to life prints as the still that is made for paper.

/** Ctrl+P does not wait for a picture, so they are all loaded beforehand. */
function loadStills() {
  for (const source of document.querySelectorAll(".sb-picture source")) source.media = "all";
  for (const image of document.images) image.loading = "eager";
}

function keepFiguresStill() {
  for (const figure of document.querySelectorAll(".sb-figure")) figure.classList.remove("sb-asking");
  for (const figure of document.querySelectorAll("[data-frames]")) figure.removeAttribute("data-frames");
}

async function laidOut() {
  await new Promise((resolve) => Reveal.on("pdf-ready", resolve));
  for (const slide of Reveal.getSlides()) slide.removeAttribute("aria-hidden"); // or a PDF has no bookmarks
  await MathJax.startup.promise;
  await Promise.allSettled([...document.images].map((image) => image.decode()));
  document.body.offsetHeight; // laying the page out starts the fonts that it needs
  await document.fonts.ready;
}

// Without this class, reveal.js would print the slides as running text.
document.documentElement.classList.add("print-pdf");
loadStills();
if (isPrintView) keepFiguresStill();
Reveal.initialize({
  width: 1280, height: 720, margin: 0, maxScale: 4, center: false, hash: true, slideNumber: "c/t",
  transition: "none", controlsTutorial: false, scrollActivationWidth: null, plugins: [RevealNotes],
  keyboardCondition: isKeyForDeck, pdfSeparateFragments: false, pdfMaxPagesPerSlide: 1, pdfPageHeightOffset: 0,
});
// A slide is zoomed by a transform, which a figure cannot observe.
for (const name of ["slidechanged", "overviewhidden", "resize"]) {
  Reveal.on(name, () => requestAnimationFrame(() => within("section.present *").forEach((figure) => figure.refit())));
}
const { theme } = document.documentElement.dataset;
addEventListener("beforeprint", () => (document.documentElement.dataset.theme = "light"));
addEventListener("afterprint", () => (document.documentElement.dataset.theme = theme));
addEventListener("click", releaseKeys);
addEventListener("DOMContentLoaded", keepWindowsInStep);
window.statbookDeck = { laidOut: isPrintView && laidOut() };
})();
