// The reader's saved work. docs/architecture.md describes the format, which must stay readable.
// Each record has a key of its own in localStorage, so two tabs never write over each other's.

const WORK_VERSION = 1;
const WORK_FORMAT = "statbook-work";
const KEY_PREFIX = `statbook:${WORK_VERSION}:`;
const IS_STORAGE_PER_PAGE = location.protocol === "file:" && navigator.userAgent.includes("Firefox/");

const isRecord = (record) => Number.isFinite(record?.time) && record.value !== undefined;

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

class Store {
  /** What the browser would not keep. It lasts as long as the page, and is exported too. */
  unsaved = new Map();
  problem = "";

  constructor(howToExport = "choose Your work, at the top, and then Export") {
    this.howToExport = howToExport;
  }

  /** Every record whose key starts with `start`, by key. */
  records(start = "") {
    const stored = this.#keys(start).map((key) => [key, this.get(key)]);
    const unsaved = [...this.unsaved].filter(([key]) => key.startsWith(start));
    return new Map([...stored, ...unsaved].filter(([, record]) => record));
  }

  get(key) {
    const record = this.unsaved.get(key) ?? parsed(this.#try(() => localStorage.getItem(KEY_PREFIX + key)));
    return isRecord(record) ? record : undefined;
  }

  /** Returns whether the browser has kept it. */
  put(key, record) {
    try {
      localStorage.setItem(KEY_PREFIX + key, JSON.stringify(record));
      this.unsaved.delete(key);
      return true;
    } catch (error) {
      this.unsaved.set(key, record);
      const why = error.name === "QuotaExceededError" ? "is full" : "is blocked";
      this.problem = `This browser's storage ${why}, so your latest work will be gone when you leave
        the page. To keep it, ${this.howToExport}.`;
      return false;
    }
  }

  remove(key) {
    this.unsaved.delete(key);
    this.#try(() => localStorage.removeItem(KEY_PREFIX + key));
  }

  /** Keep a record that has lost its key to another. */
  setAside(key, record) {
    return this.put(`${key}~${record.time}`, { ...record, aside: true });
  }

  clear() {
    for (const key of [...this.#keys(""), ...this.unsaved.keys()]) this.remove(key);
  }

  exported() {
    return { format: WORK_FORMAT, version: WORK_VERSION, records: Object.fromEntries(this.records()) };
  }

  /** Add exported work, of any kind. Of two that differ, the older is set aside. Returns the count. */
  merge(json) {
    const work = parsed(json);
    if (work?.format === WORK_FORMAT && work.version > WORK_VERSION) {
      throw new Error("That file comes from a newer edition of the book. Nothing was imported.");
    }
    const records = Object.entries(work?.records ?? {});
    if (work?.format !== WORK_FORMAT || !records.every(([, record]) => isRecord(record))) {
      throw new Error("That is not a file that Export wrote. Nothing was imported.");
    }
    for (const [key, theirs] of records) {
      const ours = this.get(key);
      if (!ours) this.put(key, theirs);
      else if (JSON.stringify(ours.value) === JSON.stringify(theirs.value)) continue;
      else if (ours.time >= theirs.time) this.setAside(key, theirs);
      else if (this.setAside(key, ours)) this.put(key, theirs);
      else this.unsaved.set(key, theirs);
    }
    return records.length;
  }

  #keys(start) {
    const keys = this.#try(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => key.startsWith(KEY_PREFIX + start)).map((key) => key.slice(KEY_PREFIX.length));
  }

  #try(useStorage) {
    try {
      return useStorage();
    } catch {
      return null; // blocked, which `put` reports once there is something to lose
    }
  }
}
