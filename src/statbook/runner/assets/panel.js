// "Your work": the reader's own data files, and ways to take their work out of the browser.

const MOST_FILE_MEGABYTES = 200;

class Panel {
  #status = make("p", { className: "sb-note" });
  #files = make("ul", {});
  #strays = make("section", {});
  #notice = make("p", { className: "sb-strays" }, "Some of your saved work has no place on this page. ");

  constructor(work, python, notebook) {
    Object.assign(this, { work, python, notebook });
    const act = (action) => reporting(this.#status, action.bind(this));
    const part = (title, text, ...controls) =>
      make("section", {}, make("h3", {}, title), make("p", {}, text), ...controls);
    this.#status.setAttribute("role", "status");
    this.dialog = make(
      "dialog",
      { className: "sb-panel mathjax_ignore" },
      button("Close", () => this.dialog.close(), { className: "sb-close" }),
      make("h2", {}, "Your work"),
      part(
        "Your own data",
        "Choose a CSV file, or drop one on the page. It never leaves this computer, and the page forgets it when you reload.",
        ...fileButton("Choose a file", act(this.#addFiles), { multiple: true }),
        this.#files,
      ),
      part(
        "This chapter",
        "Take it into Jupyter, with your edits and answers.",
        button("Download notebook", act(this.#downloadNotebook)),
      ),
      make("section", {}, make("h3", {}, "The whole book"), ...backupControls(work.store, this.#status, () => this.refresh())),
      this.#status,
      this.#strays,
    );
    this.dialog.setAttribute("aria-label", "Your work");
    document.body.append(this.dialog);
    this.#notice.append(button("See it", () => this.open()));
    const opener = button("Your work", () => this.open(), { className: "sb-open-work" });
    document.querySelector(".article-header-buttons")?.prepend(opener);

    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
    addEventListener("drop", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      this.open();
      act(this.#addFiles)([...event.dataTransfer.files]);
    });
  }

  open() {
    this.#status.textContent = "";
    this.refresh();
    if (!this.dialog.open) this.dialog.showModal();
  }

  /** Show what is saved now, in the page and here. */
  refresh() {
    this.work.restore();
    const strays = [...this.work.strays].flatMap(([key, { value }]) => [
      make("pre", {}, value),
      button("Delete", () => {
        this.work.store.remove(key);
        this.refresh();
      }),
    ]);
    const why = "The book no longer has the cell that this was written in, or you wrote another version in another tab or browser. Copy what you want.";
    this.#strays.replaceChildren(...(strays.length ? [make("h3", {}, "Work with no place"), make("p", {}, why), ...strays] : []));
    if (strays.length) document.querySelector(".bd-article").prepend(this.#notice);
    else this.#notice.remove();
  }

  async #addFiles(files) {
    for (const file of files) {
      if (megabytes(file.size) > MOST_FILE_MEGABYTES) {
        throw new Error(`${file.name} is over ${MOST_FILE_MEGABYTES} MB, which is too much for a page. Use Jupyter for it.`);
      }
      // A copy, because a browser loses hold of a file that is saved again.
      const content = await file.arrayBuffer().catch(() => {
        throw new Error(`${file.name} could not be read. Is it a folder?`);
      });
      this.python.uploads.set(file.name, content);
      const usage = (name) => make("pre", {}, `import pandas as pd\nmine = pd.read_csv(${JSON.stringify(name)})`);
      const items = [...this.python.uploads.keys()].map((name) => make("li", {}, `To use ${name} in any cell:`, usage(name)));
      this.#files.replaceChildren(...items);
    }
  }

  async #downloadNotebook() {
    const notebook = await this.notebook();
    const raw = (source) => ({ cell_type: "raw", metadata: {}, source });
    const cells = notebook.cells.flatMap((cell, index) => {
      const fields = this.work.fields.filter((field) => field.index === index);
      const answers = fields.filter(({ kind, text }) => kind === "answer" && text);
      const source = fields.find(({ kind }) => kind === "code")?.text ?? cell.source;
      // The book's solution is already there, in the fold before it.
      if (cell.metadata.tags?.includes("quoted") && source.trim() === cell.source.trim()) return [];
      return [{ ...cell, source }, ...answers.map(({ base, text }) => raw(`Your answer to "${base}": ${text}`))];
    });
    const strays = [...this.work.strays.values()].map(({ value }) => raw(`Your work with no place:\n\n${value}`));
    saveAs(`${this.work.page.split("/").at(-1)}.ipynb`, { ...notebook, cells: [...cells, ...strays] });
  }
}
