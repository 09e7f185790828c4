// Marks the boxes that `answer_box` makes. It travels with each box, so it may run many times.
// Comments are stripped before it is sent, and each must have a line of its own.
(() => {
  // The values of digits with separators. "1,234" has two, and "1,23,4" has none.
  function decimals(text) {
    const values = [];
    if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return [Number(text)];
    const grouped = text.match(/^([1-9]\d{0,2}([ ,.'_])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d*))?$/);
    if (grouped) values.push(Number(`${grouped[1].replace(/\D/g, "")}.${grouped[3] ?? ""}`));
    if (/^\d*,\d+$/.test(text)) values.push(Number(text.replace(",", ".")));
    return values;
  }

  // The values of a signed decimal, a power of ten, a mixed number or a fraction.
  function numbers(text) {
    const [, sign, rest] = text.match(/^([+-]?) ?(.*)$/);
    const mixed = rest.match(/^(\d+) (\d+)\/(\d+)$/);
    const fraction = rest.match(/^([^/]+)\/([^/]+)$/);
    const power = rest.match(/^(?:(.+?) ?(?:e|[x*] ?10\^)|10\^) ?([+-]?\d+)$/i);
    let values = decimals(rest);
    if (mixed && +mixed[2] < +mixed[3]) values = [+mixed[1] + mixed[2] / mixed[3]];
    else if (fraction) values = numbers(fraction[2]).flatMap((d) => decimals(fraction[1]).map((n) => n / d));
    else if (power) values = decimals(power[1] ?? "1").map((value) => value * 10 ** power[2]);
    return values.map((value) => (sign === "-" ? -value : value));
  }

  // One spelling for each symbol. Superscripts and vulgar fractions must not join the digits before.
  function tidied(typed) {
    return typed
      .replace(/[\u00b2\u00b3\u00b9\u2070-\u207b]+/g, "^$&").replace(/[\u00bc-\u00be\u2150-\u215e]/g, " $&")
      .normalize("NFKC").replace(/\p{Cf}/gu, "").replace(/\s+/g, " ")
      .replace(/[\u2010-\u2015\u2212]/g, "-").replace(/[\u2044\u2215\u00f7]/g, "/").replace(/\u00d7/g, "x")
      .replace(/\u2019/g, "'").replace(/\u00b7/g, ".").replace(/\*\*/g, "^").replace(/ ?([.,/^]) ?/g, "$1")
      .replace(/^[\p{L} ]*[=~\u2248]|\p{Sc}/gu, "").replace(/(per ?cent|pct)\b/i, "%").trim();
  }

  // A word after the number is taken for its unit, unless it would change the number.
  const NOT_A_UNIT = /^(k|e|bn)$|\u03c0|\b(pi|or|and|minus|negative|sqrt|root|squared|cubed|dozen|hundred|thousand|[a-z]+illion|half|halves|third|quarter|(four|fif|six|seven|eigh|nin|ten|hundred|thousand)th)s?\b/i;

  // Every value that the text can mean. In a box for a percentage, 80% is 80; elsewhere it is 0.8.
  function readings(typed, wantsPercent) {
    const parts = tidied(typed).match(/^(.*?\d)\.? ?(%?) ?([\p{L}\u00b0](?:[\p{L}\u00b0/ ]|\^-?\d)*)?\.?$/u);
    if (!parts || NOT_A_UNIT.test(parts[3] ?? "") || parts[3] === "M") return [];
    const scale = parts[2] && !wantsPercent ? 100 : 1;
    const values = numbers(parts[1]).map((value) => Number((value / scale).toPrecision(14)));
    return [...new Set(values.filter(Number.isFinite))];
  }

  function verdict(typed, [low, high, wantsPercent]) {
    if (!typed.trim()) return ["", ""];
    const values = readings(typed, wantsPercent);
    const shown = (value) => `${Number(value.toPrecision(10))}${wantsPercent ? "%" : ""}`;
    const right = values.find((value) => low <= value && value <= high);
    if (!values.length) return ["unread", "That cannot be read as a number. Write it like -3.7, 2/7 or 37%."];
    if (right !== undefined) return ["right", values.length > 1 ? `Right, if you mean ${shown(right)}.` : "Right."];
    const read = values.map(shown).join(" or ");
    return ["wrong", read === typed.trim() ? "Not yet." : `Not yet. That was read as ${read}.`, values];
  }

  for (const box of document.querySelectorAll(".sb-answer[data-key]")) {
    const input = box.querySelector("input"), status = box.querySelector("span[role=status]");
    if (!input?.disabled || !status) continue;
    let timer;
    const show = ([kind, words, values]) => {
      box.dataset.verdict = kind;
      status.textContent = words;
      const made = ([low, high]) => values?.some((value) => low <= value && value <= high);
      const mistake = [...box.querySelectorAll("[data-band]")].find(({ dataset }) => made(JSON.parse(dataset.band)));
      if (mistake) status.append(" ", ...mistake.cloneNode(true).childNodes);
    };
    const mark = (event) => {
      const result = verdict(input.value, JSON.parse(atob(box.dataset.key)));
      // "-" and "9/" may be on their way to a number, so wait before objecting.
      const waits = event.type === "input" && result[0] === "unread";
      clearTimeout(timer);
      show(waits ? ["", ""] : result);
      if (waits) timer = setTimeout(show, 800, result);
    };
    input.oninput = input.onchange = mark;
    input.disabled = false;
    show(["", ""]);
  }
})();
