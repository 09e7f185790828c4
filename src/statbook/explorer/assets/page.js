// The figures of a page: stored frames for each, and the way to a live figure and back.

const figures = [];
let remember = () => {};

async function loadReel(url) {
  const script = Object.assign(document.createElement("script"), { src: url });
  const base64 = await new Promise((receive, onerror) => {
    // A script that loads without calling `receive` is some other page, such as a network's login.
    document.head.append(Object.assign(script, { receive, onerror, onload: onerror }));
  }).finally(() => script.remove());
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Reel(await new Response(unzipped).json());
}

function storedFigure(element) {
  let reel = null;
  const source = async (figure) => {
    reel ??= await loadReel(element.dataset.frames).catch(() => {
      const offer = Object.assign(document.createElement("button"), { textContent: "Try again", onclick: wake });
      throw Object.assign(new Error("This figure did not load, so it is a still. "), { offer });
    });
    const index = figure.controls.reduce((sum, { count, position }) => sum * count + position, 0);
    return { reel, frame: reel.frames[index], fallback: reel.frames.find(({ marks }) => marks.length) };
  };
  const figure = new Figure(element, source, "Loading this figure…");
  const wake = () => reel || figure.show();
  new IntersectionObserver((entries) => entries.at(-1).isIntersecting && wake(), { rootMargin: "600px" }).observe(element);
  element.addEventListener("focusin", wake);
  addEventListener("online", () => element.matches(".sb-failed") && wake());
  return figure;
}

function join(figure) {
  if (!figure.element.matches(".sb-explorer")) return;
  addLink(figure);
  figure.element.addEventListener("sb-moved", () => remember(figure));
  figure.element.addEventListener("sb-revealed", () => remember());
}

/**
 * Bring the markup of live.py to life, with `ask(request)` promising its answers. If the element of
 * a stored figure is given, the live one stands in for it. Returns the function that ends it.
 */
function goLive(element, ask, storedElement) {
  const live = liveFigure(element, ask, "Waiting for Python…");
  const stored = figures.find((figure) => figure.element === storedElement);
  if (!stored) return () => element.remove();

  function handOver(from, to) {
    [to.element.id, from.element.id] = [from.element.id, to.element.id];
    [to.element.hidden, from.element.hidden] = [false, true];
    figures[figures.indexOf(from)] = to;
    // Only what the reader has moved goes across, since the code may now start elsewhere.
    const moved = from.controls.filter(({ key, startKey }) => key !== startKey);
    to.state = { ...from.state, setting: Object.fromEntries(moved.map(({ name, key }) => [name, key])) };
  }

  const number = stored.element.querySelector(".sb-caption > b");
  if (number) live.find("caption")?.prepend(number.cloneNode(true), " ");
  if (live.readout && stored.readout) live.readout.dataset.longest = stored.readout.dataset.longest;
  handOver(stored, live);
  join(live);
  return () => {
    if (figures.includes(live)) handOver(live, stored);
    element.remove();
  };
}

window.statbookFigures = { figures, goLive };

addEventListener("DOMContentLoaded", () => {
  figures.push(...[...document.querySelectorAll(".sb-figure[data-frames]")].map(storedFigure));
  addEventListener("resize", () => requestAnimationFrame(() => figures.forEach((figure) => figure.refit())));
  // In a deck, the address belongs to reveal.js.
  if (document.querySelector(".reveal")) return;
  figures.forEach(join);
  remember = keepPlace(() => figures.filter(({ element }) => element.matches(".sb-explorer")));
});
