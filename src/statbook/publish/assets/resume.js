// A chapter notes the section that is being read. The front page offers it, and the cards due.

const REST_MS = 250;
const { src: SCRIPT_ADDRESS, dataset: { page: PAGE } } = document.currentScript;

function sectionInView() {
  const headings = [...document.querySelectorAll(".bd-article section[id] > :is(h2, h3)")];
  const heading = headings.findLast((h) => h.offsetHeight && h.getBoundingClientRect().top < innerHeight / 3);
  if (!heading) return undefined;
  const words = heading.cloneNode(true);
  for (const link of words.querySelectorAll(".headerlink")) link.remove();
  return { section: heading.parentElement.id, title: words.textContent };
}

function notePlace(store) {
  if (new URLSearchParams(location.search).get("from") === "review") return;
  const key = `place:${PAGE}`;
  let timer = null;
  function note() {
    timer = clearTimeout(timer);
    // Coming in at the top, or going up to the menu, does not lose the section.
    store.put(key, { value: sectionInView() ?? store.get(key)?.value ?? {}, time: Date.now() });
  }
  function noteSoon() {
    clearTimeout(timer);
    timer = document.hidden ? null : setTimeout(note, REST_MS);
  }
  addEventListener("scroll", noteSoon, { passive: true });
  addEventListener("pageshow", noteSoon);
  addEventListener("visibilitychange", () => (document.hidden ? timer && note() : noteSoon()));
  addEventListener("pagehide", () => timer && note());
}

function offers(store, { titles, review, cards }) {
  const link = (page, hash, text) => {
    const path = page.split("/").map(encodeURIComponent).join("/");
    return Object.assign(make("a", { href: new URL(`../../${path}.html`, SCRIPT_ADDRESS) }, text), { hash });
  };
  const places = Object.keys(titles).map((page) => ({ ...store.get(`place:${page}`), page })).filter(({ time }) => time);
  const lines = places.sort((a, b) => b.time - a.time).slice(0, 1).map(({ page, value }) => [
    "Go on from where you stopped: ",
    link(page, value?.section ?? "", value?.title ? `${titles[page]} › ${value.title}` : titles[page]),
  ]);
  const { length } = new Schedule(store, cards).due;
  if (length) lines.push([link(review, "", `${counted(length, "card")} ${length === 1 ? "is" : "are"} due for review`)]);
  return lines;
}

function offerToResume(store) {
  const box = make("div", { className: "sb-resume mathjax_ignore", hidden: true });
  const title = document.querySelector(".bd-article section > h1");
  (title?.nextElementSibling?.matches("p") ? title.nextElementSibling : title)?.after(box);
  let outline = null;
  async function draw() {
    let lines = [];
    if (IS_STORAGE_PER_PAGE) {
      lines = [["From disk, Firefox keeps each page's saved work apart, so this page cannot tell where you stopped. The review page still knows what is due."]];
    } else if (store.records().size) {
      outline ??= await loadData(new URL("outline.js", SCRIPT_ADDRESS)).catch(() => null);
      if (outline) lines = offers(store, outline);
    }
    const paragraphs = lines.map((line) => make("p", {}, ...line));
    if (paragraphs.map((p) => p.outerHTML).join("") !== box.innerHTML) box.replaceChildren(...paragraphs);
    box.hidden = !lines.length;
  }
  for (const change of ["storage", "pageshow", "visibilitychange", "sb-work-changed"]) addEventListener(change, draw);
  draw();
}

addEventListener("DOMContentLoaded", () => (PAGE ? notePlace : offerToResume)(new Store()));
