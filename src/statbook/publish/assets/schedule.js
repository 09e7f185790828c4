// When each card is due, worked out afresh from the log of answers. The log is only ever added to,
// so answers from another tab or an import just take their place in it.

const DAYS_IN_BOX = [0, 1, 3, 7, 16, 35];
const TOP_BOX = DAYS_IN_BOX.length - 1;
const CHOICE_KEY = "review-choice";

/** Days by the reader's own calendar, so that an evening's card is due the next morning. */
const dayOf = (time) => Math.floor((time - new Date(time).getTimezoneOffset() * 60_000) / 86_400_000);
const listOr = (value) => (Array.isArray(value) ? value : []);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A miss empties the box. A card moves up only if it was due, so cramming earns nothing. */
function standingAfter(answers) {
  let [box, dueDay, missedAt] = [0, -Infinity, null];
  for (const { knew, time } of answers) {
    if (!knew) [box, dueDay, missedAt] = [0, -Infinity, time];
    else if (dayOf(time) >= dueDay) {
      box = Math.min(box + 1, TOP_BOX);
      dueDay = dayOf(time) + DAYS_IN_BOX[box];
      if (missedAt !== null && dayOf(time) > dayOf(missedAt)) missedAt = null;
    }
  }
  return { box, dueDay, missedAt };
}

/** The cards of this build, each with its `answers` and its standing, as the store has them now. */
class Schedule {
  today = dayOf(Date.now());
  /** Oldest first. Those to cards that this build lacks are passed over, and stay in the store. */
  answers = [];

  /** `facts` are those of `facts_of`, in course/cards.py. */
  constructor(store, facts) {
    this.cards = new Map(facts.map((card) => [card.name, { ...card, answers: [] }]));
    const twins = new Map();
    for (const card of this.cards.values()) if (card.twin) twins.set(card.twin, twins.has(card.twin) ? null : card);
    for (const [key, { value, time, aside }] of [...store.records("review:")].sort(([, a], [, b]) => a.time - b.time)) {
      const card = this.cards.get(key.slice("review:".length, key.lastIndexOf(":"))) ?? twins.get(value?.twin);
      if (!card || aside || typeof value?.knew !== "boolean") continue;
      const answer = { key, card, time, knew: value.knew, round: value.round };
      card.answers.push(answer);
      this.answers.push(answer);
    }
    for (const card of this.cards.values()) Object.assign(card, standingAfter(card.answers));

    this.unticked = new Set(listOr(store.get(CHOICE_KEY)?.value));
    const isChosen = (card) => ["chapter", "kind", "depth"].every((fact) => !this.unticked.has(`${fact}:${card[fact]}`));
    this.chosen = [...this.cards.values()].filter(isChosen);
    this.unseen = this.chosen.filter(({ answers }) => !answers.length);
    this.seen = this.chosen.filter(({ answers }) => answers.length);
    this.due = this.seen.filter(({ dueDay }) => dueDay <= this.today);
  }
}
