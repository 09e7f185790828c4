// An explorer's setting in the page address, as in #figure-coverage?n=20&level=0.95.
// Controls and values go by name, so that a link outlives a change to their order or number.

const NOTICE_MS = 2000;

/** The id that the address names, and the setting that follows it. */
function readAddress() {
  const [, id, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  // Unlike decodeURIComponent, this never throws on a link that was cut short.
  return { id: new URLSearchParams(`id=${id}`).get("id"), setting: Object.fromEntries(new URLSearchParams(query)) };
}

function hashOf({ element, setting }) {
  return `#${encodeURIComponent(element.id)}?${new URLSearchParams(setting)}`.replaceAll("%2C", ",");
}

/** Set the figure that the address names, if it names one. A link to a setting skips the guess. */
function followAddress(figures) {
  const { id, setting } = readAddress();
  const figure = figures.find(({ element }) => element.id === id);
  if (!figure) return;
  if (Object.keys(setting).length) figure.guess?.skip();
  figure.state = { setting };
  admitDifference(figure, setting);
}

/** A link may come from another edition, or from a live figure, which has settings that no page stores. */
function admitDifference(figure, wanted) {
  const isShown = ([name, key]) => key === figure.setting[name] || Number(key) === Number(figure.setting[name]);
  const lacking = Object.entries(wanted).filter((pair) => !isShown(pair));
  figure.find("unlike")?.remove();
  if (!lacking.length) return;
  const settings = lacking.map((pair) => pair.join(" = ")).join(", ");
  const textContent = `The link asked for ${settings}, which this figure does not have here.`;
  const notice = Object.assign(document.createElement("p"), { className: "sb-unlike", textContent });
  figure.error.before(notice);
  figure.element.addEventListener("sb-moved", () => notice.remove(), { once: true });
}

function addLink(figure) {
  const text = "Link to this picture";
  const link = Object.assign(document.createElement("a"), { className: "sb-link", textContent: text });
  const update = () => link.setAttribute("href", hashOf(figure));
  link.setAttribute("aria-live", "polite");
  link.addEventListener("click", async (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(history.state, "", hashOf(figure));
    try {
      await navigator.clipboard.writeText(location.href);
      link.textContent = "Link copied";
    } catch {
      link.textContent = "See the address bar";
    }
    setTimeout(() => (link.textContent = text), NOTICE_MS);
  });
  figure.find("controls").append(link);
  for (const name of ["sb-moved", "sb-painted"]) figure.element.addEventListener(name, update);
  update();
}
