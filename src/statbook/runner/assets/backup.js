// Export, Import and Clear all, for every kind of saved work.

const KEPT_WHERE = "Your edits, answers, review history and place are kept in this browser alone, and a browser may clear them. Export them to keep a copy, or to move them to another computer.";
const KEPT_APART = " From disk, Firefox keeps each page's work apart, so these buttons reach this page's alone.";

/** `status` is told what happened, and `onChange` is called once the store has changed. */
function backupControls(store, status, onChange) {
  function changed(message) {
    onChange();
    dispatchEvent(new Event("sb-work-changed"));
    return message;
  }

  async function importFile([file]) {
    const count = store.merge(await file.text());
    const done = `Imported ${count} piece${count === 1 ? "" : "s"} of work. No code runs until you press Run.`;
    return changed(store.unsaved.size ? store.problem : done);
  }

  function clear() {
    const what = IS_STORAGE_PER_PAGE ? "the work saved on this page" : "your edits and answers in every chapter, and your review history";
    if (!confirm(`Delete ${what}? This cannot be undone.`)) return "";
    store.clear();
    return changed("Your work has been cleared.");
  }

  return [
    make("p", {}, KEPT_WHERE, IS_STORAGE_PER_PAGE ? KEPT_APART : ""),
    button("Export", () => saveAs("models-in-motion-work.json", store.exported())),
    ...fileButton("Import", reporting(status, importFile), { accept: ".json" }),
    button("Clear all", reporting(status, clear)),
  ];
}
