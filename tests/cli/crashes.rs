//! SIGKILL at seeded random moments. `CRASH_KILLS` sets how many are sent, and `CRASH_SEED` the
//! seed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{BINARY, Dir, assert_has, records, sandbox, words};

/// After this many kills the clones start afresh, so that the checks stay quick.
const KILLS_A_PAIR: usize = 20;
/// A lock of git's that lasts longer has no owner.
const LONGEST_LOCK: Duration = Duration::from_secs(5);
const KINDS: [&str; 7] = [
    "create", "update", "import", "merge", "sync", "squash", "rebuild",
];

/// What can be seen of a tracker: each bead's title and labels, and whether it has an edge.
type Facts = BTreeSet<String>;

#[track_caller]
fn facts(clone: &Dir) -> Facts {
    let run = clone.bd(&["export", "--all"]);
    assert!(
        !run.stderr.contains("damaged") && !run.stderr.contains("not merged"),
        "{}",
        run.stderr
    );
    let mut facts = Facts::new();
    for bead in records(&run.stdout) {
        let (title, list) = (bead["title"].as_str().unwrap(), |name| {
            bead[name].as_array().into_iter().flatten()
        });
        facts.insert(title.into());
        facts
            .extend(list("labels").map(|label| format!("{title} has {}", label.as_str().unwrap())));
        facts.extend(list("dependencies").map(|_| format!("{title} has an edge")));
    }
    facts
}

/// A command that is ready to run, and the facts that it adds.
struct Victim {
    line: String,
    adds: Facts,
}

#[derive(Clone, Copy, PartialEq)]
enum Refs {
    Files,
    Reftable,
}

struct Scene {
    /// The clone in which commands are killed.
    a: Dir,
    b: Dir,
    id: String,
    /// What `a` has acknowledged or has been seen to hold.
    known: Facts,
    /// What `b` has published.
    published: Facts,
}

impl Scene {
    fn new(refs: Refs) -> Scene {
        let (mut a, b, id) = pair();
        if refs == Refs::Reftable {
            a = a.fresh_clone("table", &["--ref-format=reftable"]);
            a.bd(&["bootstrap"]);
            a.git(&["config", "reftable.lockTimeout", "200"]);
        }
        a.new_bead(&["second", "--id", "t-second"]);
        Scene {
            known: facts(&a),
            published: Facts::new(),
            a,
            b,
            id,
        }
    }

    fn write(&mut self, title: String) {
        self.a.new_bead(&[&title]);
        self.known.insert(title);
    }

    fn publish(&mut self, name: &str) {
        let titles = [1, 2].map(|number| format!("{name}-remote{number}"));
        self.b.import(
            &titles
                .each_ref()
                .map(|title| json!({"id": format!("t-{title}"), "title": title})),
        );
        self.b.bd(&["sync"]);
        self.published.extend(titles);
    }

    fn prepare(&mut self, kind: &str, name: &str) -> Victim {
        let id = self.id.clone();
        let (line, adds) = match kind {
            "create" => (
                format!("create {name} -l new --deps {id}"),
                [
                    name.into(),
                    format!("{name} has new"),
                    format!("{name} has an edge"),
                ]
                .into(),
            ),
            "update" => (
                format!("update {id} t-second --add-label {name}"),
                ["shared", "second"]
                    .map(|title| format!("{title} has {name}"))
                    .into(),
            ),
            "import" => {
                // Enough for a pack.
                let titles: Facts = (0..30).map(|number| format!("{name}-{number}")).collect();
                let lines = titles.iter().map(|title| {
                    format!("{}\n", json!({"id": format!("t-{title}"), "title": title}))
                });
                self.a.write("import.jsonl", lines.collect::<String>());
                ("import import.jsonl".into(), titles)
            }
            "rebuild" => {
                std::fs::remove_dir_all(self.a.path.join(".git/beads")).unwrap();
                (format!("create {name}"), [name.into()].into())
            }
            _ => {
                self.publish(name);
                self.write(format!("{name}-local"));
                let line = match kind {
                    "merge" => {
                        self.a.git(&["fetch", "-q"]);
                        "list"
                    }
                    "sync" => "sync",
                    _ => "compact --days 0 --force",
                };
                (line.into(), &self.published - &self.known)
            }
        };
        Victim { line, adds }
    }

    /// Runs a command and kills it after `delay`. Returns how long it took, if it had ended by
    /// then.
    fn run(&mut self, victim: &Victim, delay: Duration) -> Option<Duration> {
        let mut command = self.a.command(BINARY, &words(&victim.line));
        let mut child = command
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let started = Instant::now();
        while started.elapsed() < delay && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(100));
        }
        if child.try_wait().unwrap().is_none() {
            // SAFETY: the child has not been waited for, so the group is still the one that it
            // leads.
            unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
        }
        let (took, output) = (started.elapsed(), child.wait_with_output().unwrap());
        let killed = output.status.signal() == Some(libc::SIGKILL);
        assert!(
            killed || output.status.success(),
            "{}: {}",
            victim.line,
            String::from_utf8_lossy(&output.stderr)
        );
        (!killed).then_some(took)
    }

    /// The one repair that a kill may call for: removing a lock that git left in `repo`, once
    /// `command` has named it.
    fn remove_named_lock(&self, repo: &Dir, lock: &str, command: &[&str]) {
        // A fetch or a push has a session of its own, so it outlives the kill and ends its own lock.
        let started = Instant::now();
        while repo.has_file(lock) && started.elapsed() < LONGEST_LOCK {
            std::thread::sleep(Duration::from_millis(5));
        }
        if repo.has_file(lock) {
            assert_has(&self.a.refused(command), lock);
            std::fs::remove_file(repo.path.join(lock)).unwrap();
        }
    }

    /// Returns whether the command took effect.
    fn check(&mut self, victim: &Victim, acknowledged: bool, name: &str, rng: &mut Rng) -> bool {
        // A reftable has one lock for all refs, which only git takes.
        let table_lock = ".git/reftable/tables.list.lock";
        self.remove_named_lock(&self.a, table_lock, &["create", "locked out"]);
        // A reader and a writer each have their own way of getting over a crash.
        let writes_first = rng.bool();
        if writes_first {
            self.write(format!("{name}-after"));
        }
        let now = facts(&self.a);
        assert_eq!(
            &self.known - &now,
            Facts::new(),
            "{}: acknowledged writes are gone",
            victim.line
        );
        let added = &now - &self.known;
        assert!(
            added == victim.adds || (added.is_empty() && !acknowledged),
            "{}: added {added:?}",
            victim.line
        );
        self.known = now;
        if !writes_first {
            self.write(format!("{name}-after"));
        }
        self.remove_named_lock(&self.a.origin(), "refs/beads/data.lock", &["sync"]);
        self.a.bd(&["sync"]);
        self.known.extend(self.published.clone());
        self.a.fsck();
        !added.is_empty()
    }

    /// The remote and the other clone must have all of it, and so must git without the cache.
    fn finish(self) {
        exchange(&self.a, &self.b);
        assert_eq!(facts(&self.b), self.known);
        let cached = self.a.export();
        std::fs::remove_dir_all(self.a.path.join(".git/beads")).unwrap();
        assert_eq!(self.a.export(), cached);
        self.a.origin().fsck();
    }
}

fn crash(kills: u64, refs: Refs) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (kills, mut rng) = (
        setting("CRASH_KILLS", kills) as usize,
        Rng::with_seed(setting("CRASH_SEED", 0)),
    );
    let (mut lengths, mut tally) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    let mut scene = Scene::new(refs);
    for kind in KINDS {
        let victim = scene.prepare(kind, kind);
        lengths.insert(kind, scene.run(&victim, Duration::MAX).unwrap());
        scene.check(&victim, true, kind, &mut rng);
    }
    for number in 1..=kills {
        let (kind, name) = (KINDS[number % KINDS.len()], format!("n{number}"));
        let victim = scene.prepare(kind, &name);
        let took = scene.run(&victim, lengths[kind].mul_f64(rng.f64()));
        // The range of moments follows the machine's load: it shrinks when a kill is late, and else
        // creeps up.
        lengths.insert(kind, took.unwrap_or(lengths[kind].mul_f64(1.04)));
        let outcome = match (took, scene.check(&victim, took.is_some(), &name, &mut rng)) {
            (Some(_), _) => "had ended",
            (None, true) => "killed, and applied",
            (None, false) => "killed, and not applied",
        };
        *tally.entry(format!("{kind} {outcome}")).or_default() += 1;
        if number % KILLS_A_PAIR == 0 {
            std::mem::replace(&mut scene, Scene::new(refs)).finish();
        }
    }
    scene.finish();
    let landed: usize = tally
        .iter()
        .filter(|(what, _)| what.contains("killed"))
        .map(|(_, count)| count)
        .sum();
    println!("{landed} of {kills} kills landed in mid-command: {tally:#?}");
    assert!(landed > 0, "no kill landed");
}

#[test]
fn a_few_kills_lose_nothing() {
    crash(7, Refs::Files);
}

#[test]
#[ignore = "takes too long for every run"]
fn many_kills_lose_nothing() {
    crash(100, Refs::Files);
}

#[test]
#[ignore = "takes too long for every run"]
fn many_kills_lose_nothing_in_a_reftable() {
    if sandbox().reftable_repo("probe").is_some() {
        crash(40, Refs::Reftable);
    }
}
