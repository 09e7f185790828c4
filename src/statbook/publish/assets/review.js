// The review page. Every action writes to the store, and the page is then drawn from the store.

const DOUBLE_TAP = { ms: 450, pixels: 16 };
const KEYS = { " ": ["turn", "next"], enter: ["turn", "next"], a: ["again"], k: ["knew"], u: ["undo"] };

/** The tick boxes. What is saved is those that are not ticked, so a new chapter starts ticked. */
class Choice {
  constructor(details, store, onChange, onDone) {
    const form = details.querySelector("form");
    const chaptersIn = (element) => [...element.querySelectorAll("[name=chapter]")];
    this.boxes = [...form.querySelectorAll("input:not([name=part])")];
    this.chapters = chaptersIn(form);
    this.parts = new Map([...form.querySelectorAll("[name=part]")].map((part) => [part, chaptersIn(part.closest("fieldset"))]));
    this.summary = details.querySelector("summary span");
    const tick = (boxes, isTicked) => {
      for (const { name, value } of boxes) this.unticked[isTicked ? "delete" : "add"](`${name}:${value}`);
      store.put(CHOICE_KEY, { value: [...this.unticked], time: Date.now() });
      onChange();
    };
    form.onchange = ({ target }) => tick(this.parts.get(target) ?? [target], target.checked);
    form.elements.all.onclick = () => tick(this.chapters, true);
    form.elements.none.onclick = () => tick(this.chapters, false);
    form.elements.done.onclick = () => {
      details.open = false;
      onDone();
    };
  }

  draw({ unticked, chosen }) {
    this.unticked = unticked;
    for (const box of this.boxes) box.checked = !unticked.has(`${box.name}:${box.value}`);
    const ticked = (boxes) => boxes.filter(({ checked }) => checked).length;
    for (const [part, chapters] of this.parts) {
      part.checked = ticked(chapters) === chapters.length;
      part.indeterminate = !part.checked && ticked(chapters) > 0;
    }
    this.summary.textContent = `: ${counted(chosen.length, "card")} from ${ticked(this.chapters)} of ${counted(this.chapters.length, "chapter")}`;
  }
}

class Review {
  store = new Store("choose Export, at the foot of this page");
  /** What each part of the page was last drawn from. */
  #drawn = new Map();
  #lastClick = null;

  actions = {
    turn: () => this.round.show({ name: this.round.card.name }),
    knew: () => this.round.answer(true),
    again: () => this.round.answer(false),
    next: () => this.round.show(),
    undo: () => this.round.undo(),
    due: () => this.round.dealAgain(0),
    more: () => this.round.dealAgain(NEW_CARDS),
    everything: () => this.round.dealEverything(),
  };

  constructor(element) {
    this.find = (selector) => element.querySelector(selector);
    this.facts = [...element.querySelectorAll("template")].map(({ dataset, content }) => ({ ...dataset, content }));
    this.dealt = this.find(".sb-dealt");
    this.buttons = [...this.find(".sb-actions").children];
    const startAfresh = () => {
      this.store.remove(ROUND_KEY);
      this.draw();
    };
    this.choice = new Choice(this.find(".sb-chooser"), this.store, startAfresh, () => this.#goToCard());
    const status = make("p", { role: "status" });
    this.find(".sb-history").append(...backupControls(this.store, status, () => this.draw()), status);

    this.find(".sb-round").addEventListener("click", (event) => this.#onClick(event));
    addEventListener("keydown", (event) => this.#onKey(event));
    for (const change of ["storage", "pageshow", "visibilitychange", "focus"]) addEventListener(change, () => this.draw());
    addEventListener("beforeunload", (event) => {
      if ([...this.store.unsaved.keys()].some((key) => key.startsWith("review:"))) event.preventDefault();
    });
    this.draw();
  }

  draw() {
    const { schedule, card, faceUp, queue, size } = (this.round = new Round(this.store, this.facts));
    this.choice.draw(schedule);
    const isAtRisk = this.store.unsaved.size > 0;
    this.find(".sb-unsaved").hidden = !isAtRisk;
    this.#say(".sb-unsaved", this.store.problem);
    const [due, unseen] = [schedule.due, schedule.unseen].map((cards) => queue.filter((card) => cards.includes(card)).length);
    const left = queue.length && due + unseen === queue.length ? ` · ${due} due and ${unseen} new to go` : "";
    this.#say(".sb-progress", size ? `${size - queue.length} of ${size} done${left}` : "");
    this.#say(".sb-tally", this.#tally());

    if (card) this.#drawCard(card, faceUp);
    else this.#fill(this.dealt, this.#ending(), () => [make("p", {}, this.#ending())]);
    this.#drawMissed();
    // Leaving the page would lose what the browser has not kept.
    for (const link of document.querySelectorAll(".sb-passage a")) link.target = isAtRisk ? "_blank" : "";
    const offered = this.#offered();
    for (const button of this.buttons) button.hidden = !offered[button.name];
  }

  #offered() {
    const { card, faceUp, answers, schedule } = this.round;
    const isFlashcard = card?.kind === "flashcard";
    return {
      turn: isFlashcard && !faceUp,
      knew: isFlashcard && faceUp,
      again: isFlashcard && faceUp,
      next: !isFlashcard && faceUp,
      undo: answers.length,
      due: !card && schedule.due.length,
      more: !card && schedule.unseen.length,
      everything: !card && schedule.chosen.length,
    };
  }

  #drawCard(card, faceUp) {
    this.#fill(this.dealt, card.name, () => [this.#copyOf(card)]);
    for (const back of this.dealt.querySelectorAll(".sb-back, .sb-passage")) back.hidden = !faceUp;
    const options = [...this.dealt.querySelectorAll("details")];
    if (!faceUp) for (const option of options) option.open = false;
    else if (!options.some(({ open }) => open)) options[faceUp.option]?.setAttribute("open", "");
  }

  #drawMissed() {
    const missed = [...this.round.schedule.cards.values()].filter(({ missedAt }) => missedAt !== null);
    missed.sort((a, b) => b.missedAt - a.missedAt);
    const row = (card) => {
      const [question, passage] = this.#copyOf(card).querySelectorAll(".sb-front, .sb-question > p, .sb-passage");
      passage.hidden = false;
      return make("li", {}, question, passage);
    };
    this.find(".sb-missed").hidden = !missed.length;
    this.#fill(this.find(".sb-missed ul"), missed.map(({ name }) => name).join(), () => missed.map(row));
  }

  #copyOf({ content, anchor }) {
    const copy = document.importNode(content, true);
    // The query tells resume.js that this is a look back, and not the reader's place.
    Object.assign(copy.querySelector(".sb-passage a"), { search: "from=review", hash: anchor });
    return copy;
  }

  #ending() {
    const { size, answers, schedule: { cards, chosen, seen, due, today } } = this.round;
    if (!cards.size) return "These chapters have no cards.";
    if (!chosen.length) return "No card fits your choice. Tick at least one chapter and one kind, above.";
    const missed = new Set(answers.filter(({ knew }) => !knew).map(({ card }) => card)).size;
    const result = size ? `Round finished: you knew ${size - missed} of ${size} at the first try.` : "Nothing is due today.";
    if (due.length || !seen.length) return result;
    const next = Math.min(...seen.map(({ dueDay }) => dueDay));
    const when = next - today === 1 ? "tomorrow" : `in ${next - today} days`;
    return `${result} Come back ${when} for ${counted(seen.filter(({ dueDay }) => dueDay === next).length, "card")}.`;
  }

  #tally() {
    const { chosen, seen } = this.round.schedule;
    const lasting = seen.filter(({ box }) => DAYS_IN_BOX[box] >= 7).length;
    return `Of the ${counted(chosen.length, "card")} chosen, you have seen ${seen.length}, and know ${lasting} well enough to leave for a week or more.`;
  }

  /** A screen reader repeats a status whenever it is written. */
  #say(selector, text) {
    if (this.find(selector).textContent !== text) this.find(selector).textContent = text;
  }

  /** What has not changed is left alone, with its focus and its typeset mathematics. */
  #fill(element, version, children) {
    if (this.#drawn.get(element) === version) return;
    this.#drawn.set(element, version);
    window.MathJax?.typesetClear?.([element]);
    element.replaceChildren(...children());
    // Until MathJax has loaded there is nothing to call, and it then typesets the page itself.
    window.MathJax?.typesetPromise?.([element]);
  }

  #act(action) {
    action();
    this.draw();
    this.#goToCard();
  }

  /** The button has gone, and a screen reader needs the card. */
  #goToCard() {
    this.dealt.focus({ preventScroll: true });
    const inOrder = this.round.faceUp ? [this.dealt, this.find(".sb-actions")] : [this.find(".sb-actions"), this.dealt];
    for (const part of inOrder) part.scrollIntoView({ block: "nearest", behavior: "instant" });
  }

  #onClick(event) {
    // The second click would land on whatever has taken the place of the first one's target.
    if (this.#isSecondClick(event)) {
      event.preventDefault();
      return this.dealt.focus({ preventScroll: true });
    }
    const [button, option] = [event.target.closest("button"), event.target.closest("summary")?.parentElement];
    const isAnswer = option && !this.round.faceUp;
    this.#lastClick = event.detail && (button || isAnswer) ? event : null;
    if (button) this.#act(this.actions[button.name]);
    if (!isAnswer) return;
    event.preventDefault();
    const faceUp = { name: this.round.card.name, option: [...this.dealt.querySelectorAll("details")].indexOf(option) };
    this.#act(() => this.round.answer(option.matches(".sb-right"), faceUp));
  }

  /** A key's click has no `detail`, and some phones count every tap as the first. */
  #isSecondClick({ detail, timeStamp, clientX, clientY }) {
    const last = this.#lastClick;
    if (!last || !detail) return false;
    const isNear = Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_TAP.pixels;
    return detail > 1 || (isNear && timeStamp - last.timeStamp < DOUBLE_TAP.ms);
  }

  #onKey(event) {
    const { target, repeat, ctrlKey, metaKey, altKey } = event;
    const key = event.key?.toLowerCase();
    const isOurs = target.matches("body, .sb-round *") && (Object.hasOwn(KEYS, key) || /^[1-9]$/.test(key));
    // For someone who is reading further down, Space still turns the page.
    const isInView = this.find(".sb-actions").getBoundingClientRect().top > 0;
    if (!isOurs || !isInView || ctrlKey || metaKey || altKey) return;
    if (!repeat && target.matches("a, button, summary") && [" ", "enter"].includes(key)) return;
    event.preventDefault();
    if (repeat) return;
    const button = this.buttons.find(({ name, hidden }) => !hidden && KEYS[key]?.includes(name));
    (button ?? this.dealt.querySelectorAll("summary")[key - 1])?.click();
  }
}

addEventListener("DOMContentLoaded", () => new Review(document.querySelector(".sb-review")));
