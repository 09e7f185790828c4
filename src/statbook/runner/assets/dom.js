// Small tools that the site's scripts share.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);

function fileButton(text, onFiles, properties) {
  const input = make("input", { type: "file", hidden: true, ...properties });
  input.onchange = () => onFiles([...input.files]).then(() => (input.value = ""));
  return [button(text, () => input.click()), input];
}

/** `action`, with what it returns or throws shown in `status`. */
const reporting = (status, action) => async (input) => {
  try {
    status.textContent = (await action(input)) ?? "";
  } catch (error) {
    status.textContent = error.message;
  }
  status.scrollIntoView({ block: "nearest" });
};

/** Data comes as a script, since a page opened from disk may load scripts but not fetch. */
function loadData(src) {
  return new Promise((receive, reject) => {
    const onerror = () => reject(new Error("Part of the book did not load. Check the network, or reload the page."));
    document.head.append(make("script", { src, receive, onerror }));
  });
}

function saveAs(name, data) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 1)], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
}
