//! After any sequence of commands, the cache equals one rebuilt from the refs, and `ready` equals a
//! naive model.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use rusqlite::{Connection, OpenFlags, types::ValueRef};
use serde_json::{Value, json};

use crate::naive;
use crate::support::{CACHE, Dir, column, records, sorted, tracker, words};

/// Parents and waiters come twice, since they act only together.
const EDGE_TYPES: &[&str] = &[
    "blocks",
    "parent-child",
    "parent-child",
    "conditional-blocks",
    "waits-for",
    "waits-for",
    "related",
];
/// The refusals that a random command can earn. Any other error is a fault.
const REFUSALS: &[&str] = &[
    "not_found",
    "cycle",
    "already_exists",
    "already_claimed",
    "not_claimable",
    "blocked",
    "refused",
];

struct Walk {
    repo: Dir,
    rng: Rng,
    /// The ids so far are `t-0` up to this number. They are few, so that edges meet.
    beads: usize,
    /// Earlier states of the shared ref.
    tips: Vec<String>,
    refused: usize,
    /// By id, the end that a lease from the future states, and when it was first seen.
    first_sights: BTreeMap<String, (DateTime<Utc>, DateTime<Utc>)>,
}

impl Walk {
    /// A failure prints the seed and every step up to it.
    fn new(seed: u64) -> Walk {
        println!("seed {seed}");
        Walk {
            repo: tracker(),
            rng: Rng::with_seed(seed),
            beads: 8,
            tips: Vec::new(),
            refused: 0,
            first_sights: BTreeMap::new(),
        }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn id(&mut self) -> String {
        format!("t-{}", self.rng.usize(..self.beads))
    }

    /// Imports `count` records for each group, whose ids are its prefix and a number below `size`.
    fn import(&mut self, groups: &[String], size: usize, count: usize) {
        let each = groups
            .iter()
            .flat_map(|group| std::iter::repeat_n(group, count));
        let records: Vec<Value> = each.map(|group| self.record(group, size)).collect();
        println!("import {}", json!(records));
        self.repo.import(&records);
    }

    /// A record with random edges, which no cycle check sees, and a time that may be stale.
    fn record(&mut self, group: &str, size: usize) -> Value {
        let edges: Vec<Value> = (0..self.rng.usize(..3))
            .map(|_| {
                let target = format!("{group}-{}", self.rng.usize(..size));
                let gate = self.pick(&["all-children", "any-children"]);
                let kind = match self.rng.u8(..16) == 0 {
                    true => "duplicates",
                    false => self.pick(EDGE_TYPES),
                };
                json!({"depends_on_id": target, "type": kind, "metadata": {"gate": gate}})
            })
            .collect();
        let age = TimeDelta::minutes(if self.rng.u8(..8) == 0 { 600 } else { 0 });
        let status = match self.rng.u8(..8) {
            0 => self.pick(&["failed", "deferred", "pinned", "tombstone"]),
            1..=2 => "done",
            _ => "open",
        };
        let mut record = json!({
            "id": format!("{group}-{}", self.rng.usize(..size)),
            "title": "imported",
            "status": status,
            "updated_at": (self.repo.now() - age).to_rfc3339(),
            "dependencies": edges,
        });
        record["issue_type"] = self
            .pick(&["task", "task", "epic", "epic", "epic", "event"])
            .into();
        if self.rng.u8(..8) == 0 {
            record[self.pick(&["ephemeral", "no_history", "pinned"])] = true.into();
        }
        record
    }

    fn command(&mut self) -> String {
        let (id, other) = (self.id(), self.id());
        match self.rng.u8(..24) {
            0..=1 => {
                self.beads += 1;
                let link = self.pick(&[
                    "--parent",
                    "--deps",
                    "--waits-for",
                    "--waits-for-gate any-children --waits-for",
                ]);
                let kind = self.pick(&[
                    "",
                    "",
                    "-t epic",
                    "-t gate",
                    "-t molecule",
                    "--ephemeral",
                    "--defer +2h",
                ]);
                format!("create new --id t-{} {link} {other} {kind}", self.beads - 1)
            }
            2..=5 => format!("dep add {id} {other} -t {}", self.pick(EDGE_TYPES)),
            6..=7 => {
                let edges = self.repo.attempt(&["dep", "list", &id, "--json"]);
                let targets = if edges.code == Some(0) {
                    edges.json()
                } else {
                    json!([])
                };
                format!(
                    "dep remove {id} {}",
                    self.rng.choice(column(&targets, "id")).unwrap_or(&other)
                )
            }
            8..=10 => format!(
                "close {id} {}",
                self.pick(&["", "-f", "-f", "-f -r failed", "-f -r wontfix"])
            ),
            11..=12 => format!("reopen {id}"),
            13 => format!(
                "update {id} -s {}",
                self.pick(&["failed", "pinned", "in_progress", "blocked", "closed"])
            ),
            14 => {
                format!(
                    "update {id} {}",
                    self.pick(&[
                        "--ephemeral",
                        "--no-history",
                        "--persistent",
                        "--persistent"
                    ])
                )
            }
            15 => format!("update {id} --parent {other}"),
            16 => {
                format!(
                    "update {id} {}",
                    self.pick(&[
                        "-p 0 --add-label a",
                        "--set-labels b -a bob",
                        "--comment hi"
                    ])
                )
            }
            17 => format!(
                "{} {id}",
                self.pick(&["defer", "defer --until +1h", "defer --until +5h", "undefer"])
            ),
            18 => format!(
                "ready --claim --lease 30m --actor {}",
                self.pick(&["alice", "bob"])
            ),
            19 => format!(
                "claim {id} {}",
                self.pick(&["", "--lease 1h", "--lease 10m -f"])
            ),
            20 => format!("{} {id}", self.pick(&["heartbeat", "unclaim -f"])),
            21 => format!("delete {id} --force"),
            _ => {
                let all = records(&self.repo.export());
                let deleted: Vec<&Value> = all
                    .iter()
                    .filter(|bead| bead["status"] == "tombstone")
                    .collect();
                format!(
                    "undelete {}",
                    self.rng
                        .choice(deleted)
                        .and_then(|bead| bead["id"].as_str())
                        .unwrap_or(&id)
                )
            }
        }
    }

    fn step(&mut self) {
        match self.rng.u8(..24) {
            0..=2 => self.import(&["t".into()], self.beads, 3),
            3..=4 => {
                // Clocks also get set back.
                let minutes = self.rng.i64(-60..180);
                println!("the clock moves by {minutes} minutes");
                self.repo.advance_minutes(minutes);
            }
            5 => {
                self.tips.push(self.repo.tip());
                let turn = self.rng.usize(..self.tips.len());
                println!("git moves the ref to saved tip {turn}");
                self.repo
                    .git(&["update-ref", "refs/beads/data", &self.tips[turn]]);
            }
            _ => {
                let command = self.command();
                let run = self
                    .repo
                    .attempt(&[words(&command), vec!["--json"]].concat());
                println!("{command}: exit {:?}", run.code);
                if run.code != Some(0) {
                    let error: Value = serde_json::from_str(&run.failed().stderr).unwrap();
                    assert!(
                        REFUSALS.iter().any(|code| error["code"] == *code),
                        "{error:#}"
                    );
                    self.refused += 1;
                }
            }
        }
    }

    /// A lease that begins in the future counts from when it was first seen.
    fn correct_lease(&mut self, bead: &mut Value, now: DateTime<Utc>) {
        let claim = &bead["claim"];
        let lease = claim["lease_until"]
            .as_str()
            .zip(claim["lease_ms"].as_i64());
        let is_held = bead["status"] == "in_progress" && claim["released"] != true;
        let Some((end, length)) = lease.filter(|_| is_held) else {
            return;
        };
        let (end, length) = (end.parse().unwrap(), TimeDelta::milliseconds(length));
        let id = bead["id"].to_string();
        let is_known = self.first_sights.get(&id).is_some_and(|seen| seen.0 == end);
        if !is_known {
            if end - length <= now + TimeDelta::minutes(2) {
                return;
            }
            self.first_sights.insert(id.clone(), (end, now));
        }
        if !(end - length..end).contains(&now) {
            bead["claim"]["lease_until"] = (self.first_sights[&id].1 + length).to_rfc3339().into();
        }
    }

    /// Compares the tables and the ready set, and if `thorough` the answers of the other queries.
    fn check(&mut self, thorough: bool) {
        let now = self.repo.now();
        let repo = self.repo.with_env("BEADS_NOW", &now.to_rfc3339());
        let queries = [
            "list --all",
            "list -n 3 -l a",
            "ready -n 2",
            "ready --explain",
            "blocked",
            "export --all",
        ];
        let answers = || {
            let runs = queries
                .iter()
                .filter(|_| thorough)
                .map(|query| repo.bd(&[words(query), vec!["--json"]].concat()));
            runs.map(|run| run.stdout + &run.stderr).collect::<Vec<_>>()
        };
        let (ready, kept, kept_answers) = (repo.ready(), tables(&repo), answers());

        let eligible = repo.json(&words("epic status --eligible-only"));
        assert_eq!(
            repo.json(&["status", "--all"])["summary"]["epics_eligible_for_closure"],
            eligible.as_array().unwrap().len()
        );

        // The kept cache comes back afterwards, so that every step builds on all those before it.
        let (folder, aside) = (repo.path.join(".git/beads"), repo.path.join(".git/aside"));
        fs::rename(&folder, &aside).unwrap();
        let mut export = records(&repo.export());
        let rebuilt = tables(&repo);
        let (extra, missing) = (
            sorted(kept.difference(&rebuilt)),
            sorted(rebuilt.difference(&kept)),
        );
        assert!(
            kept == rebuilt,
            "only in the kept cache: {extra:#?}\nonly in the rebuilt one: {missing:#?}"
        );
        assert_eq!(kept_answers, answers());
        fs::remove_dir_all(&folder).unwrap();
        fs::rename(&aside, &folder).unwrap();

        for bead in &mut export {
            self.correct_lease(bead, now);
        }
        assert_eq!(
            ready,
            naive::ready(&export, now),
            "at {now}, in {}",
            json!(export)
        );
    }
}

/// Every row of every table. A set that has emptied keeps its counts row, which means the same as
/// none.
fn tables(repo: &Dir) -> BTreeSet<String> {
    let db = Connection::open_with_flags(repo.path.join(CACHE), OpenFlags::SQLITE_OPEN_READ_ONLY)
        .unwrap();
    let mut names = db
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")
        .unwrap();
    let mut all = BTreeSet::new();
    for table in names
        .query_map([], |row| row.get::<_, String>(0))
        .unwrap()
        .map(Result::unwrap)
    {
        let filter = if table == "counts" {
            "WHERE size != 0"
        } else {
            ""
        };
        let mut select = db
            .prepare(&format!("SELECT * FROM {table} {filter}"))
            .unwrap();
        let width = select.column_count();
        let mut rows = select.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            let cells = (0..width).map(|column| match row.get_ref(column).unwrap() {
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                    String::from_utf8_lossy(bytes).into_owned()
                }
                other => format!("{other:?}"),
            });
            all.insert(format!(
                "{table}: {}",
                cells.collect::<Vec<_>>().join(" | ")
            ));
        }
    }
    all
}

fn random_commands(seed: u64) {
    const STEPS: usize = 75;
    let mut walk = Walk::new(seed);
    walk.import(&["t".into()], walk.beads, 16);
    for step in 1..=STEPS {
        walk.step();
        walk.check(step % 25 == 0);
    }
    assert!(
        walk.refused < STEPS * 2 / 3,
        "too few commands succeeded to show much"
    );
    walk.repo.fsck();
    walk.repo.assert_round_trip();
}

/// Some rules meet only in shapes that single commands seldom reach. So each import here changes
/// one bead in each of many small, separate graphs, and undoing it with git takes edges away again.
fn random_graphs(seed: u64) {
    let groups: Vec<String> = (0..150).map(|group| format!("g{group}")).collect();
    let mut walk = Walk::new(seed);
    walk.import(&groups, 4, 5);
    let start = walk.repo.tip();
    for _ in 0..4 {
        walk.import(&groups, 4, 1);
        walk.check(false);
        walk.repo.git(&["update-ref", "refs/beads/data", &start]);
        walk.check(false);
    }
}

#[test]
fn random_commands_keep_the_cache_and_the_ready_set_true() {
    (1..=2).for_each(random_commands);
}

#[test]
fn random_changes_to_many_graphs_keep_the_cache_and_the_ready_set_true() {
    random_graphs(1);
}

#[test]
#[ignore = "takes a minute"]
fn more_seeds_keep_the_cache_and_the_ready_set_true() {
    (3..=10).for_each(random_commands);
    (2..=6).for_each(random_graphs);
}
