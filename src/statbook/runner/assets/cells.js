// The page's cells and answer boxes. publish/site/runnable.py lists their steps.

const SLOW_FRAME_MS = 1000;
const EDITED = "Edited. Run, or Shift+Enter, shows the result.";
const CONTROLS = ":is(input, button, [tabindex])";

class Cell {
  kind = "code";
  #note = make("span", { className: "sb-note" });
  #unsaved = make("p", { className: "sb-unsaved", hidden: true });
  #run = button("Run", () => this.run(), { className: "sb-run" });
  #stop = button("Stop", () => this.chapter.stop(), { className: "sb-stop", hidden: true });
  #reset = button("Reset", () => this.reset(), { hidden: true });
  #undo = button("Undo reset", () => this.#replace(this.#beforeReset), { hidden: true });
  #output = make("div", { className: "cell_output sb-output mathjax_ignore" });
  #figures = [];
  /** Which control of a figure had the focus when the figure was replaced. */
  #focused = -1;
  #beforeReset = "";
  #isRunning = false;

  constructor(element, { id, index }, chapter) {
    Object.assign(this, { element, id, index, chapter });
    const pre = element.querySelector(".cell_input pre");
    if (element.matches(".tag_blank")) pre.replaceChildren();
    this.editor = new Editor(pre, { onEdit: () => this.#save(), onRun: () => this.run() });
    this.base = this.untouched = this.editor.original;
    this.#note.setAttribute("role", "status");
    this.#unsaved.setAttribute("role", "alert");
    const tools = make("div", { className: "sb-tools" }, this.#run, this.#stop, this.#reset, this.#undo, this.#note);
    element.querySelector(":scope > details, :scope > .cell_input").after(tools, this.#unsaved, this.#output);
    element.querySelector(".copybtn")?.setAttribute("tabindex", -1); // so that Run follows the code
    element.classList.add("sb-cell");
    for (const stored of element.querySelectorAll(".sb-explorer")) {
      for (const use of ["click", "keyup"]) stored.addEventListener(use, (event) => this.#goLive(event));
    }
  }

  get text() {
    return this.editor.code;
  }

  /** Show saved code, which does not run until the reader says so. */
  show(code, hasChanged) {
    if (code === this.text && !hasChanged) return;
    this.editor.code = code;
    this.#offerReset();
    if (hasChanged) this.#say("The book has changed this cell since you edited it. Reset shows the new version.", true);
    else this.#say(code === this.base ? "" : "This is your version. Run shows its result.");
  }

  async run() {
    if (this.#isRunning) return;
    this.#isRunning = true;
    this.#showBusy(true);
    this.#say("Waiting…");
    const code = this.text;
    // The earlier output stays until there is something to put in its place, and no hand is on it.
    let shown = null;
    const begin = () => (shown ??= this.#handsOff().then(() => this.#beginOutput()));
    try {
      const failure = await this.chapter.runTo(this, (news) => {
        if (news.status) return this.#say(news.status);
        shown = begin().then(() => (news.kind === "figure" ? this.#addFigure(news) : addOutput(this.#output, news)));
      });
      if (failure) this.#blame(failure);
      else {
        await begin();
        this.#say(code === this.text ? this.#outcome() : EDITED);
      }
    } catch (error) {
      this.#say(error.message, true);
    }
    this.#isRunning = false;
    this.#showBusy(false);
  }

  /** While Python is running, an explorer that the reader uses goes live by itself. */
  #goLive({ target, key }) {
    const mayRun = this.chapter.python.isRunning && this.chapter.isUneditedTo(this);
    if (mayRun && key !== "Tab" && !target.closest("a, .sb-play")) this.run();
  }

  async #handsOff() {
    while (this.element.querySelector(".sb-figure:active")) await new Promise(requestAnimationFrame);
  }

  #beginOutput() {
    this.#focused = [...this.element.querySelectorAll(`.sb-figure:focus-within ${CONTROLS}`)].indexOf(document.activeElement);
    this.#clearOutput();
    this.element.classList.add("sb-has-run");
  }

  /** The markup is the library's own. The new figure takes the place and settings of the stored one. */
  #addFigure({ text, explorer }) {
    this.#output.insertAdjacentHTML("beforeend", text);
    const stored = this.element.querySelectorAll(".cell_output:not(.sb-output) .sb-figure")[this.#figures.length];
    const ask = explorer === null ? undefined : (request) => this.#frame(explorer, request);
    const figure = this.#output.lastElementChild;
    this.#figures.push(statbookFigures.goLive(figure, ask, stored));
    figure.querySelectorAll(CONTROLS)[this.#focused]?.focus({ preventScroll: true });
  }

  /** Stop appears if a frame takes long. */
  async #frame(number, request) {
    const timer = setTimeout(() => this.#showBusy(true), SLOW_FRAME_MS);
    try {
      return await this.chapter.python.call("frame", { id: this.id, number, request });
    } finally {
      clearTimeout(timer);
      if (!this.#isRunning) this.#showBusy(false);
    }
  }

  reset() {
    this.#beforeReset = this.text;
    this.#replace(this.base);
    this.#showStored();
    this.#undo.hidden = this.#beforeReset === this.base;
    (this.#undo.hidden ? this.#run : this.#undo).focus();
  }

  /** Python has gone, and live explorers with it. */
  onPythonStopped() {
    if (!this.#output.querySelector(".sb-explorer")) return;
    this.#showStored();
    this.#say("Python was stopped, so this is the book's figure again.");
  }

  #showStored() {
    this.#clearOutput();
    this.element.classList.remove("sb-has-run");
    this.#offerReset();
  }

  #clearOutput() {
    for (const remove of this.#figures.splice(0)) remove();
    this.#output.replaceChildren();
  }

  #replace(code) {
    this.editor.code = code;
    this.#run.focus();
    this.#save();
  }

  #save() {
    this.#undo.hidden = true;
    this.#offerReset();
    this.#say(this.text === this.base ? "" : EDITED);
    this.#unsaved.hidden = this.chapter.work.save(this, this.text);
    this.#unsaved.textContent = this.chapter.work.store.problem;
  }

  #offerReset() {
    this.#reset.hidden = this.#isRunning || (this.text === this.base && !this.element.matches(".sb-has-run"));
  }

  #showBusy(isBusy) {
    if (!isBusy && document.activeElement === this.#stop) this.#run.focus();
    this.#stop.hidden = !isBusy;
    this.element.setAttribute("aria-busy", isBusy);
    this.#offerReset();
  }

  #say(text, isTrouble = false) {
    if (this.#note.textContent !== text) this.#note.textContent = text;
    this.#note.classList.toggle("sb-trouble", isTrouble);
  }

  #outcome() {
    const marks = [...this.#output.querySelectorAll(".sb-checked")].map(({ dataset }) => dataset.mark);
    if (this.#output.querySelector(".sb-traceback")) return "It stopped with an error.";
    if (marks.length) return marks.every((mark) => mark === "✓") ? "Right." : "Not there yet.";
    return this.#output.firstChild ? "Done." : "Done. It shows nothing.";
  }

  #blame({ id, error }) {
    const culprit = this.chapter.cells.find((cell) => cell.id === id);
    this.#say(`An earlier cell failed, so this one did not run. ${error.split("\n").find((line) => /^[\w.]+:/.test(line)) ?? ""} `, true);
    if (culprit) this.#note.append(button("Go to that cell", () => culprit.#reveal()));
  }

  #reveal() {
    this.element.querySelector("details")?.setAttribute("open", "");
    this.editor.box.focus();
    this.element.scrollIntoView({ block: "center" });
  }
}

class Answer {
  kind = "answer";
  untouched = "";

  constructor(box, { id, index }, chapter) {
    Object.assign(this, { id, index, input: box.querySelector("input") });
    this.base = box.querySelector("label").textContent.trim();
    const unsaved = box.appendChild(make("p", { className: "sb-unsaved", hidden: true }));
    this.input.addEventListener("input", () => {
      unsaved.hidden = chapter.work.save(this, this.text);
      unsaved.textContent = chapter.work.store.problem;
    });
  }

  get text() {
    return this.input.value;
  }

  show(text) {
    if (text === this.text) return;
    this.input.value = text;
    this.input.dispatchEvent(new Event("change"));
  }
}

/** Which numbers a problem shows, and what was typed for them. study/assets/practice.js does the rest. */
function keepPractice(section, store, page) {
  const key = `practice:${page}:${section.dataset.name}`;
  section.saved = store.get(key)?.value;
  section.restore?.();
  section.addEventListener("sb-practice", ({ detail }) => store.put(key, { value: detail, time: Date.now() }));
}

class Chapter {
  python = new Python();
  cells = [];
  #notebook = null;
  #catchingUp = null;

  constructor({ page, notebook, steps }) {
    this.steps = JSON.parse(steps);
    this.notebook = async () => (this.#notebook ??= await loadData(notebook));
    const answers = [];
    for (const step of this.steps) {
      const element = document.querySelector(`.tag_step-${step.index}`);
      if (element?.querySelector(".cell_input pre")) this.cells.push(new Cell(element, step, this));
      for (const box of element?.querySelectorAll(".sb-answer:not(.sb-practice *)") ?? []) answers.push(new Answer(box, step, this));
    }
    this.work = new Work(new Store(), page, [...this.cells, ...answers]);
    for (const section of document.querySelectorAll(".sb-practice")) keepPractice(section, this.work.store, page);
    const panel = new Panel(this.work, this.python, this.notebook);
    panel.refresh();
    for (const change of ["storage", "pageshow"]) addEventListener(change, () => panel.refresh());
    addEventListener("beforeunload", (event) => this.work.store.unsaved.size && event.preventDefault());
    this.python.addEventListener("stop", () => this.cells.forEach((cell) => cell.onPythonStopped()));
  }

  /** Run `cell` on top of all before it, as they now read. */
  runTo(cell, onNews) {
    const edited = new Map(this.cells.map(({ index, text }) => [index, text]));
    const steps = this.steps.filter(({ index }) => index <= cell.index);
    const request = async () => {
      const { cells } = await this.notebook();
      const withCode = ({ id, index, checks, may_fail }) => ({
        ...{ id, may_fail, code: edited.get(index) ?? cells[index].source },
        check: checks.map((check) => cells[check].source).join("\n"),
      });
      return { steps: steps.map(withCode) };
    };
    const running = this.python.call("run", request(), (news) => {
      if (!("catching_up" in news)) return onNews(news);
      this.#catchingUp = news.catching_up;
      const count = steps.findIndex(({ id }) => id === news.catching_up) + 1;
      onNews({ status: count ? `Running earlier cells: ${count} of ${steps.length - 1}` : "Running…" });
    });
    return running.finally(() => (this.#catchingUp = null));
  }

  /** Whether running `cell` would run nothing but the book's own code. */
  isUneditedTo(cell) {
    return this.cells.every(({ index, text, base }) => index > cell.index || text === base);
  }

  stop() {
    const earlier = this.cells.find(({ id, text, base }) => id === this.#catchingUp && text !== base);
    const where = earlier ? ` Python was in an earlier cell that you edited, which begins: ${earlier.text.split("\n")[0]}` : "";
    this.python.stop(new Error(`Stopped.${where}`));
  }
}

addEventListener("DOMContentLoaded", () => {
  const marker = document.querySelector(".sb-runnable");
  if (marker) new Chapter(marker.dataset);
});
