// One sitting's cards. Only the deal and what is face up are saved: how far the reader has got
// follows from the log, so every tab agrees, and to undo is to strike out one answer.

const NEW_CARDS = 15;
const RETURNS_AFTER = 5;
const ROUND_KEY = "review-round";
/** A round ends with its day, but not in the hands of someone who is up at midnight. */
const LONGEST_PAUSE_MS = 3_600_000;

const newId = () => Math.random().toString(36).slice(2, 10);

/** The same order all day, so that Reload does not change a deal that is not yet saved. */
function shuffled(cards, day) {
  const rank = ({ name }) => [...name].reduce((hash, letter) => Math.imul(hash ^ (hash >>> 15) ^ letter.codePointAt(0), 0x2c1b3c6d), day);
  return cards.map((card) => [rank(card), card]).sort(([a], [b]) => a - b).map(([, card]) => card);
}

class Round {
  #store;
  /** Its `id`, the `names` dealt, whether it `isEverything`, and the card that is `faceUp`. */
  #deal;

  constructor(store, facts) {
    this.#store = store;
    this.schedule = new Schedule(store, facts);
    const { cards, chosen, answers, seen, today } = this.schedule;
    const saved = store.get(ROUND_KEY);
    const isCurrent = saved && (dayOf(saved.time) === today || Math.abs(Date.now() - saved.time) < LONGEST_PAUSE_MS);
    const startedToday = seen.filter((card) => dayOf(card.answers[0].time) === today).length;
    this.#deal = isCurrent && saved.value?.id ? saved.value : this.#dueAndNew(NEW_CARDS - startedToday);

    const { id, names, isEverything, faceUp } = this.#deal;
    this.answers = answers.filter(({ round }) => round === id);
    const isWanted = (card) => isEverything || card.dueDay <= today || card.answers.some(({ round }) => round === id);
    this.queue = listOr(names).map((name) => cards.get(name)).filter((card) => chosen.includes(card) && isWanted(card));
    this.size = this.queue.length;
    for (const { card, knew } of this.answers) {
      if (!this.queue.includes(card)) continue;
      this.queue.splice(this.queue.indexOf(card), 1);
      if (!knew) this.queue.splice(RETURNS_AFTER, 0, card);
    }
    // A quiz question is logged as soon as it is answered, and stays up until Next.
    const shown = cards.get(faceUp?.name);
    this.faceUp = shown && (shown === this.queue[0] || shown.kind === "quiz") ? faceUp : undefined;
    this.card = this.faceUp ? shown : this.queue[0];
  }

  /** With no `faceUp`, go on to the next card. */
  show(faceUp) {
    this.#store.put(ROUND_KEY, { value: { ...this.#deal, faceUp }, time: Date.now() });
  }

  answer(knew, faceUp) {
    const { name, twin, answers } = this.card;
    const time = Math.max(Date.now(), ...[answers, this.answers].map((earlier) => (earlier.at(-1)?.time ?? 0) + 1));
    this.#store.put(`review:${name}:${newId()}`, { value: { knew, round: this.#deal.id, twin: twin || undefined }, time });
    this.show(faceUp);
  }

  /** The answer is struck out and not removed, or importing an older export would bring it back. */
  undo() {
    const { key, time, card } = this.answers.at(-1);
    this.#store.put(key, { value: { undone: true }, time: Math.max(Date.now(), time + 1) });
    this.show(card.kind === "flashcard" ? { name: card.name } : undefined);
  }

  dealAgain(newCards) {
    this.#deal = this.#dueAndNew(newCards);
    this.show();
  }

  dealEverything() {
    const { chosen, answers } = this.schedule;
    this.#deal = { id: newId(), names: shuffled(chosen, answers.length).map(({ name }) => name), isEverything: true };
    this.show();
  }

  /** The shakiest of the due cards come first. New ones are taken in the book's order. */
  #dueAndNew(newCards) {
    const { due, unseen, today } = this.schedule;
    const cards = [...shuffled(due, today).sort((a, b) => a.box - b.box), ...shuffled(unseen.slice(0, Math.max(newCards, 0)), today)];
    return { id: newId(), names: cards.map(({ name }) => name) };
  }
}
