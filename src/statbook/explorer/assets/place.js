// The reader's place, and the state of every figure, kept with the entry in the browser's history.
// A page grows as its mathematics and fonts arrive, so a place is an element and not a distance.

// Browsers ration changes to the history, so a drag or a scroll writes only where it comes to rest.
const REST_MS = 150;
const READER_ACTS = ["wheel", "pointerdown", "keydown"];

function placeNow() {
  const landmarks = [...document.querySelectorAll(":is(section, figure, .admonition, h2)[id]")]
    .filter((element) => element.offsetHeight)
    .map((element) => ({ id: element.id, top: element.getBoundingClientRect().top }));
  return scrollY ? (landmarks.findLast(({ top }) => top < innerHeight / 2) ?? landmarks[0]) : undefined;
}

/** Call `scroll` whenever the page changes size, until it has settled or the reader takes over. */
async function hold(scroll) {
  const observer = new ResizeObserver(scroll);
  const readerActs = new Promise((resolve) => READER_ACTS.forEach((act) => addEventListener(act, resolve, { once: true })));
  const settled = async () => {
    if (document.readyState !== "complete") await new Promise((resolve) => addEventListener("load", resolve));
    await window.MathJax?.startup?.promise;
    document.body.offsetHeight; // laying the page out starts the fonts that it needs
    await document.fonts.ready;
    return true;
  };
  scroll();
  observer.observe(document.body);
  if ((await Promise.race([readerActs, settled()])) === true) scroll();
  observer.disconnect();
}

function goTo(element, top) {
  if (!element) return;
  for (let part = element; (part = part.parentElement?.closest("details")); ) part.open = true;
  hold(() => {
    if (top === undefined) element.scrollIntoView({ behavior: "instant" });
    else scrollBy({ top: element.getBoundingClientRect().top - top, behavior: "instant" });
  });
}

/** Returns the function to call when a figure has changed, with it if the address should follow. */
function keepPlace(figuresNow) {
  let timer = null;
  let lastMoved = null;

  function write() {
    timer = clearTimeout(timer);
    const states = Object.fromEntries(figuresNow().map(({ element, state }) => [element.id, state]));
    const visit = { states, place: placeNow() };
    history.replaceState({ ...history.state, visit }, "", lastMoved?.element.isConnected ? hashOf(lastMoved) : undefined);
    lastMoved = null;
  }

  function writeSoon(moved) {
    lastMoved = moved ?? lastMoved;
    clearTimeout(timer);
    timer = setTimeout(write, REST_MS);
  }

  // An entry that has a visit is one that the reader has come back to.
  function arrive() {
    timer = lastMoved = clearTimeout(timer);
    const { states, place } = history.state?.visit ?? {};
    if (!states) {
      followAddress(figuresNow());
      // A search result names a section, and may have marked a passage further down it.
      return goTo(document.querySelector(".sb-landing") ?? document.getElementById(readAddress().id));
    }
    for (const figure of figuresNow()) if (states[figure.element.id]) figure.state = states[figure.element.id];
    if (place) goTo(document.getElementById(place.id), place.top);
  }

  addEventListener("scroll", () => writeSoon(), { passive: true });
  addEventListener("click", ({ target }) => target.closest?.("a[href]") && write(), { capture: true });
  addEventListener("beforeunload", () => timer && write());
  addEventListener("popstate", arrive);
  arrive();
  return writeSoon;
}
