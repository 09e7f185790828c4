// An editor: a transparent text box over the highlighted code. Typing, undo, selection, phones'
// keyboards and screen readers are then the browser's own.

const INDENT = "    ";
// Each group is named for the class that Pygments gives it, so the site's colours apply.
const TOKEN = new RegExp(
  [
    /(?<c1>#.*)/,
    /(?<s2>(?:\b[rbf]{1,2})?(?:"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))/,
    /\b(?<k>and|as|assert|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|not|or|pass|raise|return|try|while|with|yield|True|False|None)\b/,
    /(?<call>@?\bsb\.(?:datasets\.)?\w+)/,
    /\b(?<mi>\d[\w.]*)/,
    /(?<o>[-+*/%@<>=!&|^~.]+)/,
    /(?<n>\w+|[^])/,
  ].map(({ source }) => source).join("|"),
  "g",
);

let entries;

/** A link, if the reference has an entry for it. publish/course/calls.py lists those. */
function linkedCall(text) {
  entries ??= Object.entries(JSON.parse(document.getElementById("sb-entries").textContent));
  const name = text.replace(/^@?sb\./, "");
  const [page] = entries.find(([, names]) => names.includes(name)) ?? [];
  return page ? make("a", { className: "sb-call", href: `${page}#statbook.${name}` }, text) : text;
}

/**
 * The links in the code lie under the text box, where a click must go on placing the caret. So each
 * has a twin that appears above it on a click or a tap, or when Tab reaches it.
 */
class CallLinks {
  element = make("div", { className: "sb-call-links" });
  #twins = new Map();

  constructor(pre, box) {
    this.pre = pre;
    box.addEventListener("click", (event) => {
      const call = document.elementsFromPoint(event.clientX, event.clientY).find((under) => under.matches(".sb-call"));
      const twin = box.selectionStart === box.selectionEnd && this.#twins.get(call?.href);
      this.withdraw();
      if (!twin) return;
      if (event.ctrlKey || event.metaKey) twin.click();
      else this.#offer(twin, call);
    });
    box.addEventListener("keydown", () => this.withdraw());
    box.addEventListener("blur", () => this.withdraw());
    // Safari gives a clicked link no focus, so the box must keep it until the click has landed.
    this.element.onmousedown = (event) => event.preventDefault();
  }

  refresh() {
    this.#twins.clear();
    for (const call of this.pre.querySelectorAll(".sb-call")) {
      call.tabIndex = -1;
      if (this.#twins.has(call.href)) continue;
      // In a new tab, because leaving the page would stop its Python.
      const twin = make("a", { href: call.href, target: "_blank" }, `${call.textContent.replace("@", "")} in the reference`);
      twin.onfocus = () => {
        call.scrollIntoView({ block: "nearest", inline: "nearest" });
        this.#offer(twin, call);
      };
      twin.onblur = () => this.withdraw();
      this.#twins.set(call.href, twin);
    }
    this.element.replaceChildren(...this.#twins.values());
  }

  withdraw() {
    this.element.querySelector(".sb-offered")?.classList.remove("sb-offered");
  }

  #offer(twin, call) {
    twin.classList.add("sb-offered");
    const [name, room] = [call, this.element].map((element) => element.getBoundingClientRect());
    twin.style.top = `${name.top - room.top}px`;
    twin.style.left = `${Math.max(0, Math.min(name.left - room.left, room.width - twin.offsetWidth))}px`;
  }
}

function highlighted(code) {
  return [...code.matchAll(TOKEN)].map(({ 0: text, groups }) => {
    const className = Object.keys(groups).find((name) => groups[name]);
    if (className === "call") return linkedCall(text);
    return className === "n" ? text : make("span", { className }, text);
  });
}

class Editor {
  /** Tab passes through an editor until the reader types or clicks in it, and again after Escape. */
  #holdsTab = false;
  #links;

  constructor(pre, { onEdit, onRun }) {
    this.pre = pre;
    this.original = pre.textContent.trimEnd();
    this.originalNodes = [...pre.childNodes];
    this.box = make("textarea", { value: this.original, wrap: "off", rows: 1, spellcheck: false });
    const attributes = {
      ...{ autocapitalize: "off", autocorrect: "off", autocomplete: "off", placeholder: "# Your code" },
      "aria-label": "Python code. Shift+Enter runs it. Escape, then Tab, leaves it.",
    };
    for (const [name, value] of Object.entries(attributes)) this.box.setAttribute(name, value);
    const frame = make("div", { className: "sb-editor" });
    pre.replaceWith(frame);
    pre.setAttribute("aria-hidden", "true");
    frame.append(pre, this.box);
    this.#links = new CallLinks(pre, this.box);
    this.#links.refresh();
    frame.before(this.#links.element);

    this.box.oninput = () => {
      this.#holdsTab = true;
      this.#paint();
      onEdit();
    };
    this.box.onclick = () => (this.#holdsTab = true);
    this.box.onblur = () => (this.#holdsTab = false);
    // The frame scrolls, so that the two layers move together.
    this.box.onscroll = () => {
      frame.scrollLeft += this.box.scrollLeft;
      this.box.scrollTo(0, 0);
    };
    this.box.onkeydown = (event) => {
      const isRun = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
      if (event.isComposing) return;
      if (event.key === "Escape") this.#holdsTab = false;
      if (isRun) onRun();
      else if (event.key === "Enter") this.#newLine();
      else if (event.key === "Tab" && this.#holdsTab) this.#indent(event.shiftKey);
      else return;
      event.preventDefault();
    };
  }

  get code() {
    return this.box.value;
  }

  set code(code) {
    if (code === this.code) return;
    this.box.value = code;
    this.#paint();
  }

  #paint() {
    const nodes = this.code === this.original ? this.originalNodes : [...highlighted(this.code), "\n"];
    const lines = new DocumentFragment();
    for (const node of nodes) lines.append(node);
    this.pre.replaceChildren(lines);
    this.#links.refresh();
  }

  /** What lies between the start of the line and the caret. */
  #lineSoFar() {
    return this.code.slice(0, this.box.selectionStart).split("\n").at(-1);
  }

  #newLine() {
    const line = this.#lineSoFar();
    this.#type(`\n${line.match(/^ */)[0]}${/^[^#]*[:([{]\s*$/.test(line) ? INDENT : ""}`);
  }

  #indent(isOutwards) {
    const { selectionStart, selectionEnd } = this.box;
    if (selectionStart === selectionEnd && !isOutwards) return this.#type(INDENT);
    const start = selectionStart - this.#lineSoFar().length;
    const lines = this.code.slice(start, selectionEnd);
    const moved = isOutwards ? lines.replace(/^ {1,4}/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
    if (moved === lines) return;
    this.box.selectionStart = start;
    this.#type(moved);
    if (selectionStart < selectionEnd) this.box.selectionStart = start;
  }

  /** Nothing but execCommand keeps the browser's undo. */
  #type(text) {
    document.execCommand(text ? "insertText" : "delete", false, text);
  }
}
