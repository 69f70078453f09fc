// For a page that is a file: the server's answers, worked out from the tracker that the file holds.

import { STEP } from "./address.js";

/** @import { Answers, Card, Cards, Prose, Snapshot, Terms } from "./types.js" */

/** The most beads that a graph is chosen from. */
const MOST_JOINED = 1200;

/** @param {Prose[]} nodes @returns {string} */
function plainText(nodes) {
  const text = (/** @type {Prose} */ node) =>
    typeof node === "string" ? node : "bead" in node ? node.bead : `${plainText(node.children ?? [])} `;
  return nodes.map(text).join("");
}

/** Unfinished beads by priority and then newest first; then finished ones, latest first. @param {Card} one @param {Card} other */
function inListOrder(one, other) {
  if (one.closed !== null || other.closed !== null) return (other.closed ?? Infinity) - (one.closed ?? Infinity);
  return one.priority - other.priority || other.created - one.created;
}

/** @param {Card[]} cards @param {number} limit @returns {Cards} */
function firstOf(cards, limit) {
  return { cards: cards.slice(0, limit), total: cards.length };
}

/** @param {Card[]} cards @param {(card: Card) => string[]} targets */
function reversed(cards, targets) {
  /** @type {Map<string, Card[]>} */
  const sources = new Map();
  for (const card of cards) {
    for (const id of targets(card)) {
      if (!sources.get(id)?.push(card)) sources.set(id, [card]);
    }
  }
  return sources;
}

export class FileBoard {
  /** @param {Snapshot} snapshot */
  constructor(snapshot) {
    this.snapshot = snapshot;
    this.listed = [...snapshot.cards].sort(inListOrder);
    this.places = new Map(snapshot.cards.map((card, at) => [card.id, at]));
    this.children = reversed(snapshot.cards, (card) => card.parents);
    this.later = reversed(snapshot.cards, (card) => card.after);
    /** @type {Map<Card, string>} */
    this.texts = new Map();
  }

  /** @param {string[]} ids */
  cardsOf(ids) {
    return ids.flatMap((id) => this.snapshot.cards[this.places.get(id) ?? -1] ?? []);
  }

  /** @param {Card} card */
  detailsOf(card) {
    return this.snapshot.details[this.places.get(card.id) ?? 0];
  }

  /** A bead and everything below it. @param {string} id */
  family(id) {
    const found = new Set(this.cardsOf([id]));
    for (const card of found) {
      for (const child of this.children.get(card.id) ?? []) found.add(child);
    }
    return [...found];
  }

  /** @param {Card} card */
  textOf(card) {
    if (!this.texts.has(card)) {
      const { texts, comments } = this.detailsOf(card);
      const nodes = [...texts.flatMap(([, text]) => text), ...comments.flatMap(({ text }) => text)];
      this.texts.set(card, plainText(nodes).toLowerCase());
    }
    return this.texts.get(card) ?? "";
  }

  /** The beads that have every word: the one with that id, then those that the words name. @param {string} search */
  find(search) {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    /** @param {Card} card @param {string} word */
    const names = (card, word) => {
      const values = [card.status, card.type, card.assignee, `@${card.assignee}`, ...card.labels];
      if (/^p[0-4]$/.test(word)) return word === `p${card.priority}`;
      return (
        `${card.id} ${card.title}`.toLowerCase().includes(word) || values.some((one) => one.toLowerCase() === word)
      );
    };
    const mentions = (/** @type {Card} */ card, /** @type {string} */ word) =>
      !/^p[0-4]$/.test(word) && this.textOf(card).includes(word);
    const rank = (/** @type {Card} */ card) =>
      card.id === search.trim() ? 0 : words.every((word) => names(card, word)) ? 1 : 2;
    const found = this.listed.filter((card) => words.every((word) => names(card, word) || mentions(card, word)));
    return found.sort((one, other) => rank(one) - rank(other));
  }

  /** @returns {Answers["summary"]} */
  summary() {
    return { now: this.snapshot.now, total: this.listed.length, needs: this.snapshot.inbox.length, types: [] };
  }

  /** @param {Terms} terms @returns {Answers["inbox"]} */
  inbox({ limit }) {
    return { items: this.snapshot.inbox.slice(0, limit), total: this.snapshot.inbox.length };
  }

  /** @param {Terms} terms @returns {Answers["columns"]} */
  columns({ limits = {} }) {
    const stages = [...reversed(this.listed, (card) => [card.stage])];
    return Object.fromEntries(stages.map(([stage, cards]) => [stage, firstOf(cards, limits[stage] ?? STEP)]));
  }

  /** @param {Terms} terms */
  results({ search = "", limit = STEP }) {
    return firstOf(this.find(search), limit);
  }

  /** An epic, all below it, and what those wait for directly. @param {string} epic */
  scope(epic) {
    const family = this.family(epic);
    const groups = family.flatMap((card) => this.detailsOf(card).relatives);
    const awaited = groups.filter(({ heading }) => /^(Waits for|Runs only)/.test(heading));
    return [...new Set([...family, ...this.cardsOf(awaited.flatMap(({ ids }) => ids))])];
  }

  /** @param {Terms} terms @returns {Answers["graph"]} */
  graph({ search = "", epic = "", finished }) {
    const scope = epic === "" ? this.listed : this.scope(epic);
    const found = search.trim() === "" ? null : this.find(search);
    let allowed = new Set(scope);
    if (!finished && (found ?? scope).some((card) => allowed.has(card) && card.stage !== "done")) {
      allowed = new Set(scope.filter((card) => card.stage !== "done"));
    }
    const [starts, drawn] = [(found ?? scope).filter((card) => allowed.has(card)), new Set()];
    for (const start of starts) {
      const group = new Set(drawn.has(start) ? [] : [start]);
      for (const card of group) {
        if (drawn.size >= MOST_JOINED) break;
        drawn.add(card);
        for (const other of [...this.cardsOf(card.after), ...(this.later.get(card.id) ?? [])]) {
          if (allowed.has(other)) group.add(other);
        }
      }
    }
    return {
      cards: this.snapshot.cards.filter((card) => drawn.has(card)),
      total: Math.max(starts.length, drawn.size),
      found: found?.map((card) => card.id) ?? null,
      critical: this.snapshot.paths[epic] ?? [],
      epics: this.snapshot.epics.map(({ card }) => [card.id, card.title]),
    };
  }

  /** @param {Terms} terms @returns {Answers["progress"]} */
  progress({ search = "", limit = STEP }) {
    const cards = this.find(search);
    const found = new Set(cards);
    const epics = this.snapshot.epics.filter(({ card }) => this.family(card.id).some((one) => found.has(one)));
    const series = (/** @type {number[]} */ times) => ({
      times: times.sort((one, other) => one - other),
      total: times.length,
    });
    return {
      made: series(cards.map((card) => card.created)),
      done: series(cards.flatMap((card) => (card.closed === null ? [] : Math.max(card.closed, card.created)))),
      epics: epics.slice(0, limit),
      more_epics: epics.length > limit,
      held: cards.filter((card) => card.stage === "active" || (card.assignee !== "" && card.stage !== "done")),
    };
  }

  /** @param {Terms} terms @returns {Answers["bead"]} */
  bead({ id = "" }) {
    const [card] = this.cardsOf([id]);
    if (!card) throw new Error(`This page has no bead ${id}.`);
    const details = this.detailsOf(card);
    return { card, details, cards: this.cardsOf(details.relatives.flatMap(({ ids }) => ids)), values: {} };
  }
}
