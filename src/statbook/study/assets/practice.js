// Brings the problems of `practice` to life. Like answer.js, it may run many times.
/* global markAnswers */
// A host that keeps the reader's work hears "sb-practice" events, and may set a section's `saved`.
(() => {
  function unpacked(base64) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  function download({ file, csv }) {
    const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: file }).click();
  }

  async function start(section) {
    const [body, button, status] = [".sb-variant", ".sb-another button", ".sb-another span"].map((part) => section.querySelector(part));
    if (!button?.hidden) return;
    button.hidden = false;
    const variants = await unpacked(section.dataset.variants);
    const inputs = () => [...body.querySelectorAll("input")];
    let at = 0;

    const show = (index, typed = []) => {
      at = index;
      const sources = Object.assign(document.createElement("template"), { innerHTML: variants[at][1] });
      const typeset = [...section.querySelectorAll("[data-tex]")];
      for (const formula of sources.content.querySelectorAll(".math")) {
        const twin = typeset.find(({ dataset }) => dataset.tex === formula.textContent);
        formula.replaceWith(twin.firstChild.cloneNode(true));
      }
      body.replaceChildren(sources.content);
      markAnswers();
      inputs().forEach((input, k) => { input.value = typed[k] ?? ""; input.dispatchEvent(new Event("change")); });
      status.textContent = `Set ${at + 1} of ${variants.length}.`;
    };
    const tell = () => {
      const detail = { id: variants[at][0], typed: inputs().map(({ value }) => value) };
      section.dispatchEvent(new CustomEvent("sb-practice", { detail }));
    };

    section.restore = async () => {
      await window.MathJax?.startup?.promise;
      const index = variants.findIndex(([id]) => id === section.saved?.id);
      if (index >= 0) show(index, section.saved.typed);
    };
    section.restore();
    body.addEventListener("input", tell);
    body.addEventListener("click", ({ target }) => target.dataset.csv && download(target.dataset));
    button.onclick = ({ detail: clicks }) => {
      if (clicks > 1) return;
      show((at + 1) % variants.length);
      if (!at) status.append(" That was the last. In Jupyter, each run of the cell draws new ones.");
      tell();
      section.querySelector(".sb-title").focus({ preventScroll: true });
      section.querySelector(".sb-title").scrollIntoView({ block: "nearest" });
    };
  }

  markAnswers();
  document.querySelectorAll(".sb-practice[data-variants]").forEach(start);
})();
