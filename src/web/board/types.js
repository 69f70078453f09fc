// The shapes of what the server sends and the file holds. Times are in milliseconds, unless they are strings.

/**
 * @typedef {"ready" | "active" | "blocked" | "parked" | "container" | "done"} Stage
 * @typedef {string | {bead: string} | {tag: string, href?: string, start?: number, children?: Prose[]}} Prose
 *
 * @typedef {object} Need What waits for a person.
 * @property {"question" | "proposal" | "review" | "gate" | "human" | "failure" | "conflict" | "expired_lease"} kind
 * @property {string} id The bead's, or the conflict's.
 * @property {string | null} issue_id
 * @property {string} title
 * @property {string} since
 * @property {string} reason
 * @property {Prose[]} [text] The reason, rendered.
 * @property {string[]} holds_up
 * @property {number} holds_up_count
 * @property {string[]} commands
 * @property {string} [kept]
 * @property {string} [lost]
 *
 * @typedef {object} Card
 * @property {string} id
 * @property {string} title
 * @property {string} status
 * @property {Stage} stage
 * @property {string} type
 * @property {number} priority
 * @property {string} assignee
 * @property {string[]} labels
 * @property {number} created
 * @property {number | null} closed
 * @property {number | null} due
 * @property {number | null} progress In per cent.
 * @property {string[]} holds Why it waits, in words.
 * @property {Need[]} needs
 * @property {[number, number] | null} tally How many beads below it are finished, and how many there are.
 * @property {string[]} parents
 * @property {string[]} after What comes directly before it in a graph.
 *
 * @typedef {{heading: string, outgoing: boolean, ids: string[], total: number}} Relatives
 *
 * @typedef {object} Details
 * @property {string} role
 * @property {number | null} estimate In minutes.
 * @property {string} author
 * @property {number} updated
 * @property {number | null} lease When the claim runs out.
 * @property {[string, string][]} updates
 * @property {[string, Prose[]][]} texts
 * @property {{author: string, time: number, text: Prose[]}[]} comments
 * @property {Relatives[]} relatives
 *
 * @typedef {{cards: Card[], total: number}} Cards The start of a list, and how long the whole is.
 * @typedef {{card: Card, stages: Partial<Record<Stage, number>>}} Epic
 * @typedef {{times: number[], total: number}} Series Evenly spaced times, in order, out of `total`.
 * @typedef {{id: string, title: string, worker: string, phase: string, attempt: number, since: string}} Job
 * @typedef {{pid: number, jobs: Job[]}} Runner
 *
 * @typedef {object} Answers What each question brings.
 * @property {{version: string, runners: Runner[], trouble: string | null}} pulse
 * @property {{now: number, total: number, needs: number, types: string[]}} summary
 * @property {{items: Need[], total: number}} inbox
 * @property {Partial<Record<Stage, Cards>>} columns
 * @property {Cards} results
 * @property {Cards & {found: string[] | null, critical: string[], epics: [string, string][]}} graph
 * @property {{made: Series, done: Series, epics: Epic[], more_epics: boolean, held: Card[]}} progress
 * @property {{card: Card, details: Details, cards: Card[], values: Record<string, string>}} bead
 * @property {{text: string, cut: boolean}} diff
 * @property {{text: string | null}} log
 *
 * @typedef {object} Terms What a question may say. Each takes its own few.
 * @property {string} [id]
 * @property {string} [search]
 * @property {string} [epic]
 * @property {boolean} [finished]
 * @property {number} [limit]
 * @property {Record<string, number>} [limits]
 *
 * @typedef {object} Snapshot
 * @property {number} now
 * @property {Card[]} cards In drawing order.
 * @property {Details[]} details Those of each card.
 * @property {Need[]} inbox
 * @property {Epic[]} epics
 * @property {Record<string, string[]>} paths The critical path of each epic, and with no id that of all work.
 */

export {};
