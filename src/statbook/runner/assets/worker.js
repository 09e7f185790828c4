// The worker. Pyodide's two scripts are prepended to it, and python.js sends it every other file.

let answer, python;

const write = (path, bytes) => python.FS.writeFile(path, new Uint8Array(bytes), { canOwn: true });

async function boot({ files, booting, version }) {
  // Pyodide fetches its parts, so hand it the copies that the page has verified.
  const lock = JSON.stringify({ info: { version }, packages: {} });
  const headers = { "Content-Type": "application/wasm" };
  const ownFetch = fetch;
  self.fetch = async (url) => new Response(files[`${url}`.split("/").at(-1)] ?? lock, { headers });
  python = await new Promise((resolve, reject) => {
    // If the browser cannot compile it, Pyodide says so in a warning, and waits for ever.
    console.warn = (warning) => warning instanceof Error && reject(warning);
    const fsInit = async (FS, { sitePackages }) => FS.writeFile(`${sitePackages}/sitecustomize.py`, booting);
    loadPyodide({ indexURL: "file:///", stdin: () => null, fsInit }).then(resolve, reject);
  });
  self.fetch = ownFetch;
}

async function install({ files, zip, importing }) {
  python.FS.mkdir("/wheels");
  write("/wheels/library.zip", await (await fetch(`data:;base64,${zip}`)).arrayBuffer());
  for (const [name, bytes] of Object.entries(files)) {
    if (name.endsWith(".whl")) write(`/wheels/${name}`, bytes);
    if (name.startsWith("openblas")) python.unpackArchive(bytes, "zip", { extractDir: "/usr/lib" });
  }
  // SciPy's modules are linked as they are imported, and expect to find this already there.
  await python._api.loadDynlib("/usr/lib/libopenblas.so", false);
  python.runPython(`${importing}\ninstall("/wheels")`, { globals: python.toPy({ __name__: "importing" }) });
  answer = python.pyimport("statbook.runner.worker").serve((news) => postMessage({ news }));
}

self.onmessage = async ({ data }) => {
  try {
    if (data.boot) await boot(data.boot);
    if (data.install) await install(data.install);
    for (const [name, bytes] of data.uploads ?? []) {
      write(`/home/pyodide/${name}`, bytes);
      answer("forget", "{}"); // an earlier cell may have read an older file of this name
    }
    postMessage({ result: data.method ? answer(data.method, JSON.stringify(data.details)) : "null" });
  } catch (error) {
    console.error(error);
    postMessage({ crash: `${error.message ?? error}`.trim().split("\n").at(-1) });
  }
};
