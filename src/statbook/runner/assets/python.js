// Downloads the runtime, and keeps one worker with Python in it. The build prepends RUNTIME.

const SCRIPT_URL = document.currentScript.src;
const CORE = ["pyodide.js", "pyodide.asm.js", "pyodide.asm.wasm", "python_stdlib.zip"];
const megabytes = (bytes) => Math.round(bytes / 1e6);
const RUNTIME_MEGABYTES = megabytes(Object.values(RUNTIME.files).reduce((sum, { bytes }) => sum + bytes, 0));

async function hasHash(content, sha256) {
  const wanted = sha256.replace(/../g, (byte) => String.fromCharCode(`0x${byte}`));
  if (crypto.subtle) return wanted === String.fromCharCode(...new Uint8Array(await crypto.subtle.digest("SHA-256", content)));
  // A page without https, as on a classroom's own server, can still have a fetch checked.
  const url = URL.createObjectURL(new Blob([content]));
  const checked = fetch(url, { integrity: `sha256-${btoa(wanted)}` });
  return checked.then(() => true, () => false).finally(() => URL.revokeObjectURL(url));
}

/** The first `size` bytes at `url`. */
async function download(url, size, options, onBytes) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(response.statusText);
  const reader = response.body.getReader();
  const content = new Uint8Array(size);
  for (let read, at = 0; !(read = await reader.read()).done; ) {
    const chunk = read.value.subarray(0, size - at);
    content.set(chunk, at);
    at += chunk.length;
    onBytes(chunk.length);
  }
  return content.buffer;
}

class Python extends EventTarget {
  /** The reader's own files, by name. They go to the worker, and nowhere else. */
  uploads = new Map();
  /** Kept, so that starting again after Stop needs no network. */
  #files = {};
  #library = null;
  #cache = "default";
  #worker = null;
  #sent = null;
  #queue = Promise.resolve();
  #life = new AbortController();

  get isRunning() {
    return this.#worker !== null;
  }

  /**
   * Call a method of the session once earlier calls are done. `details` may be a promise.
   * `onNews` hears of progress and output.
   */
  call(method, details, onNews = () => {}) {
    const { signal } = this.#life;
    let onAbort;
    const stopped = new Promise((_, reject) => (onAbort = () => reject(signal.reason)));
    signal.addEventListener("abort", onAbort);
    this.#queue = this.#queue.then(async () => {
      signal.throwIfAborted();
      const report = (status) => signal.aborted || onNews({ status });
      [details] = await Promise.all([details, this.#worker ?? this.#start(signal, report)]);
      signal.throwIfAborted();
      const uploads = [...this.uploads].filter(([, bytes]) => !this.#sent.has(bytes));
      for (const [, bytes] of uploads) this.#sent.add(bytes);
      return this.#ask({ method, details, uploads }, onNews);
    });
    const result = Promise.race([this.#queue, stopped]);
    this.#queue = this.#queue.catch((error) => signal.aborted || this.stop(error));
    return result.finally(() => signal.removeEventListener("abort", onAbort));
  }

  /** Ending the worker stops any loop. It loses nothing, as the next run catches up from the top. */
  stop(reason) {
    this.#worker?.terminate();
    this.#worker = null;
    this.#life.abort(reason);
    this.#life = new AbortController();
    this.#queue = Promise.resolve();
    this.dispatchEvent(new Event("stop"));
  }

  #ask(message, onNews, transfer = []) {
    return new Promise((resolve, reject) => {
      const crash = (detail) => {
        const advice = "It may have run out of memory. Your edits are safe, and Run starts it again.";
        reject(new Error(`Python stopped unexpectedly (${detail}). ${advice}`));
      };
      this.#worker.onerror = (event) => crash(event.message);
      this.#worker.onmessage = ({ data }) => {
        if ("news" in data) onNews(JSON.parse(data.news));
        else if ("crash" in data) crash(data.crash);
        else resolve(JSON.parse(data.result));
      };
      this.#worker.postMessage(message, transfer);
    });
  }

  /** Pyodide boots while the packages are still on their way. */
  async #start(signal, report) {
    const downloads = this.#download(signal, report);
    const arrived = async (names) => {
      const pairs = await Promise.all(names.map(async (name) => [name, await (await downloads[name]).arrayBuffer()]));
      signal.throwIfAborted();
      return Object.fromEntries(pairs);
    };
    const library = this.#library ?? loadData(new URL(RUNTIME.library, SCRIPT_URL));
    const boot = async () => {
      const [{ "pyodide.js": loader, "pyodide.asm.js": glue, ...files }, { worker, booting }] = await Promise.all([arrived(CORE), library]);
      signal.throwIfAborted();
      // A page opened from disk can start a worker only from a blob.
      const script = new Blob([loader, "\n;", glue, "\n;", worker], { type: "text/javascript" });
      this.#worker = new Worker(URL.createObjectURL(script));
      this.#sent = new WeakSet();
      await this.#ask({ boot: { files, booting, version: RUNTIME.version } }, null, Object.values(files));
    };
    const rest = arrived(Object.keys(downloads).filter((name) => !CORE.includes(name)));
    const [files] = await Promise.all([rest.finally(() => report("Starting Python…")), boot()]);
    this.#library = await library;
    await this.#ask({ install: { files, ...this.#library } }, null, Object.values(files));
  }

  /** A promise of each file, as a blob, which can be copied for a worker without holding up the page. */
  #download(signal, report) {
    const folder = new URL(RUNTIME.folder, SCRIPT_URL);
    if (folder.protocol === "file:") {
      throw new Error(`This copy of the book carries its own Python, which a browser will not load from
        disk. In the book's folder, run "python -m http.server" and open the address that it prints.`);
    }
    let bytes = Object.values(this.#files).reduce((sum, { size }) => sum + size, 0);
    const count = (more) => report(`Downloading Python: ${megabytes((bytes += more))} of ${RUNTIME_MEGABYTES} MB`);
    const options = { signal, cache: this.#cache, referrerPolicy: "no-referrer" };
    const verified = async (name, { bytes: size, sha256 }) => {
      const content = await download(new URL(name, folder), size, options, count).catch(() => {
        throw new Error(`Python could not be downloaded from ${folder.host}. Check the network, and press Run again.`);
      });
      if (await hasHash(content, sha256)) return (this.#files[name] = new Blob([content]));
      this.#cache = "reload";
      throw new Error(`${name} from ${folder.host} is not the file that the book expects, so Python was not started.`);
    };
    count(0);
    return Object.fromEntries(Object.entries(RUNTIME.files).map(([name, pin]) => [name, this.#files[name] ?? verified(name, pin)]));
  }
}
