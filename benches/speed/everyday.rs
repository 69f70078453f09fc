//! Import, rebuild, and the commands that an agent runs dozens of times a task.

use std::fs::File;
use std::path::PathBuf;

use crate::synthetic::{self, Sample};
use crate::table::{self, against, beside, time};
use crate::workbench::{BINARY, Floors, Repo, Samples, Workbench};

/// The size for which the targets are set.
pub const LARGE: usize = 100_000;

pub struct Tracker {
    pub size: usize,
    pub repo: Repo,
    file: PathBuf,
    pub sample: Sample,
    turn: usize,
}

/// Each command's name in the table, and its arguments. FREE is an open bead, and ANY any.
const READS: &[(&str, &[&str])] = &[
    ("`ready -n 10`", &["ready", "-n", "10"]),
    ("`show`", &["show", "ANY"]),
    (
        "`list -n 10 --status`",
        &["list", "-n", "10", "--status", "closed"],
    ),
    (
        "`list -n 10 --label`",
        &["list", "-n", "10", "--label", "area-7"],
    ),
    (
        "`list -n 10 --assignee`",
        &["list", "-n", "10", "--assignee", "agent-3"],
    ),
];
const WRITES: &[(&str, &[&str])] = &[
    (
        "`create`",
        &[
            "create",
            "A new bead",
            "-d",
            "Something to do, in a sentence or two of description.",
        ],
    ),
    ("`update`", &["update", "ANY", "--title", "TEXT"]),
    ("`dep add`", &["dep", "add", "NEW", "ANY"]),
    ("`claim`", &["claim", "FREE"]),
    ("`close`", &["close", "FREE"]),
];

impl Tracker {
    fn import(bench: &Workbench, name: &str, size: usize) -> (Tracker, Samples) {
        Tracker::import_into(bench, bench.repo(name), name, size)
    }

    fn import_into(bench: &Workbench, repo: Repo, name: &str, size: usize) -> (Tracker, Samples) {
        let file = bench.place(&format!("{name}.jsonl"));
        let sample = synthetic::write(&file.path, size).expect("the tracker's file is written");
        repo.bd(&["init", "--prefix", "syn"]);
        let mut import = Samples::default();
        import.run(repo.command(BINARY, &["import", file.name()]));
        (
            Tracker {
                size,
                repo,
                file: file.path,
                sample,
                turn: 0,
            },
            import,
        )
    }

    pub fn file_name(&self) -> &str {
        self.file.to_str().expect("a UTF-8 path")
    }

    /// A different bead each time, so that none is warm from the last run.
    pub fn any(&mut self) -> String {
        self.turn += 1;
        self.sample.any[self.turn % self.sample.any.len()].clone()
    }

    fn cache_files(&self) -> impl Iterator<Item = File> {
        let folder = self.repo.path.join(".git/beads").read_dir();
        let files = folder.expect("the cache is there").flatten();
        files.map(|file| File::open(file.path()).expect("the cache opens"))
    }

    /// Some hosts drop a file's pages after a minute without use, however much memory is free.
    fn warm(&self) {
        for mut file in self.cache_files() {
            std::io::copy(&mut file, &mut std::io::sink()).expect("the cache is read");
        }
    }

    /// `show`, with each page of the cache to be read from the disk.
    #[cfg(target_os = "linux")]
    fn show_from_disk(&mut self, rounds: usize) -> Samples {
        use std::os::fd::AsRawFd;
        let mut samples = Samples::default();
        for _ in 0..rounds {
            for file in self.cache_files() {
                file.sync_all().expect("the cache is flushed");
                // SAFETY: this advice takes no pointer, and changes no byte.
                unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
            }
            let id = self.any();
            samples.run(self.repo.command(BINARY, &["show", &id, "--json"]));
        }
        samples
    }

    /// Runs each command once.
    fn round(&mut self, round: usize, samples: &mut [Samples]) {
        let free = self.sample.free[round % self.sample.free.len()].clone();
        let (new, text) = (
            self.repo.bd(&["create", "--silent", "Waits"]),
            format!("Title {round} {}", self.turn),
        );
        for ((_, template), samples) in READS.iter().chain(WRITES).zip(samples) {
            let any = self.any();
            let fill = |arg: &&'static str| match *arg {
                "ANY" => any.as_str(),
                "FREE" => &free,
                "NEW" => &new,
                "TEXT" => &text,
                plain => plain,
            };
            samples.run(
                self.repo.command(
                    BINARY,
                    &template
                        .iter()
                        .map(fill)
                        .chain(["--json"])
                        .collect::<Vec<_>>(),
                ),
            );
        }
        self.repo.bd(&["reopen", &free]);
    }
}

/// Imports a tracker of each size and rebuilds its cache.
pub fn load(bench: &Workbench, sizes: impl Iterator<Item = usize>) -> Vec<Tracker> {
    let mut floors = Floors::default();
    let mut time_floors = || (0..15).for_each(|_| bench.time_floors(&mut floors));
    let one = |size: usize| {
        time_floors();
        let (tracker, import) = Tracker::import(bench, &format!("beads-{size}"), size);
        let mut rebuild = Samples::default();
        for _ in 0..if size > LARGE { 1 } else { 3 } {
            std::fs::remove_dir_all(tracker.repo.path.join(".git/beads"))
                .expect("the cache is there");
            rebuild.run(tracker.repo.command(BINARY, &["ready", "-n", "1"]));
        }
        (tracker, [import, rebuild])
    };
    let (trackers, samples): (Vec<_>, Vec<_>) = sizes.map(one).unzip();

    // The times are given for a machine on which R is 1.7 ms, but for the rebuild and the million 2.5 ms.
    let scale = floors.read.median() / 1.7;
    table::start(
        &format!("Whole trackers, with R at {}:", time(floors.read.median())),
        &table::columns(&["Work", "Beads", "Time", "Target", "Peak memory", "Target"]),
    );
    for (index, (work, seconds, megabytes)) in [
        ("Import", 15.0, 500.0),
        ("Rebuilding the cache", 4.0 * 1.7 / 2.5, 300.0),
    ]
    .into_iter()
    .enumerate()
    {
        for (tracker, own) in trackers.iter().zip(samples.iter().map(|pair| &pair[index])) {
            let (large, growth) = (&samples[2][index], (tracker.size / LARGE) as f64);
            let targets = match tracker.size {
                LARGE => Some((seconds * scale, megabytes)),
                ..LARGE => None,
                // A rebuild must be no worse than linear.
                _ if index == 1 => Some((large.median() / 1e3 * growth, large.peak_mb * growth)),
                _ => Some((100.0 * floors.read.median() / 2.5, 1000.0)),
            };
            let cells = match targets {
                Some((seconds, megabytes)) => [
                    beside(own.median() / 1e3, seconds, " s"),
                    beside(own.peak_mb, megabytes, " MB"),
                ],
                None => [
                    [time(own.median()), String::new()],
                    [format!("{:.0} MB", own.peak_mb), String::new()],
                ],
            };
            table::row(
                &[
                    &[work.into(), tracker.size.to_string()],
                    cells.as_flattened(),
                ]
                .concat(),
            );
        }
    }
    trackers
}

/// Every command on every tracker, in turn with R and C, so that all meet the same noise.
fn interleave(
    bench: &Workbench,
    trackers: &mut [Tracker],
    rounds: usize,
) -> (Floors, Vec<Vec<Samples>>) {
    let mut floors = Floors::default();
    let mut samples = vec![vec![Samples::default(); READS.len() + WRITES.len()]; trackers.len()];
    // The largest takes longest, so it comes first.
    for tracker in trackers.iter().rev() {
        tracker.warm();
    }
    for round in 0..rounds {
        for (tracker, samples) in trackers.iter_mut().zip(&mut samples) {
            bench.time_floors(&mut floors);
            tracker.round(round, samples);
        }
    }
    (floors, samples)
}

pub fn measure(bench: &Workbench, trackers: &mut [Tracker], rounds: usize) {
    let (floors, samples) = interleave(bench, trackers, rounds);
    let (r, c) = (floors.read.median(), floors.write.median());
    let sizes = trackers.iter().map(|tracker| tracker.size.to_string());
    let verdicts = [
        "At 100,000 (target 1.7 R or 1.5 C)",
        "Against 1,000 (target 1.3)",
        "Peak memory (target 20 MB)",
    ]
    .map(String::from);
    let columns: Vec<String> = ["With `--json`".into()]
        .into_iter()
        .chain(sizes)
        .chain(verdicts)
        .collect();
    table::start(
        &format!(
            "Everyday commands, with R at {} and C at {}:",
            time(r),
            time(c)
        ),
        &columns,
    );
    for (index, (name, _)) in READS.iter().chain(WRITES).enumerate() {
        let large = &samples[2][index];
        let floor = if index < READS.len() {
            against(large.median() / r, 1.7, " R")
        } else {
            against(large.median() / c, 1.5, " C")
        };
        let verdicts = [
            floor,
            against(large.median() / samples[0][index].median(), 1.3, ""),
            against(large.peak_mb, 20.0, " MB"),
        ];
        let times = samples.iter().map(|samples| time(samples[index].median()));
        table::row(
            &[name.to_string()]
                .into_iter()
                .chain(times)
                .chain(verdicts)
                .collect::<Vec<_>>(),
        );
    }
    if let Some((million, samples)) = trackers.get(3).zip(samples.get(3)) {
        table::start(
            "At 1,000,000 beads:",
            &table::columns(&["With `--json`", "Result", "Target"]),
        );
        let mut status = Samples::default();
        for _ in 0..3 {
            status.run(million.repo.command(BINARY, &["status", "--json"]));
        }
        let row =
            |name: &str, cells: [String; 2]| table::row(&[&[name.to_owned()], &cells[..]].concat());
        for (index, ((name, _), own)) in READS.iter().chain(WRITES).zip(samples).enumerate() {
            row(
                name,
                match index < READS.len() {
                    true => beside(own.median() / r, 1.7, " R"),
                    false => beside(own.median() / c, 1.2, " C"),
                },
            );
        }
        row("`status`", beside(status.median() / r, 10.0, " R"));
    }
    #[cfg(target_os = "linux")]
    println!(
        "\n`show` at 100,000 beads, with none of the cache in memory (no target): {}",
        time(trackers[2].show_from_disk(rounds).median())
    );
}

/// Two equal trackers, one in each of git's stores of refs. In each round, the first read follows a write.
pub fn in_a_reftable(bench: &Workbench, rounds: usize) {
    let init = ["init", "-q", "--ref-format=reftable", "table"];
    if !bench
        .place(".")
        .command("git", &init)
        .status()
        .is_ok_and(|status| status.success())
    {
        return println!("\nThis git has no reftable.");
    }
    let repos = [
        (bench.repo("files"), "files"),
        (bench.place("table"), "table"),
    ];
    let mut trackers = repos.map(|(repo, name)| Tracker::import_into(bench, repo, name, 10_000).0);
    let (_, samples) = interleave(bench, &mut trackers, rounds);
    let columns = ["With `--json`", "Files", "Reftable", "Ratio (target 2)"];
    table::start(
        "10,000 beads in each store of refs:",
        &table::columns(&columns),
    );
    for (((name, _), files), reftable) in READS.iter().zip(&samples[0]).zip(&samples[1]) {
        let ratio = against(reftable.median() / files.median(), 2.0, "");
        table::row(&[
            name.to_string(),
            time(files.median()),
            time(reftable.median()),
            ratio,
        ]);
    }
    for (name, template) in &READS[..2] {
        let mut after_git = [Samples::default(), Samples::default()];
        for _ in 0..rounds {
            for (tracker, samples) in trackers.iter_mut().zip(&mut after_git) {
                let any = tracker.any();
                let fill = |arg: &&'static str| if *arg == "ANY" { any.as_str() } else { arg };
                let args = Vec::from_iter(template.iter().map(fill).chain(["--json"]));
                tracker.repo.commit();
                samples.run(tracker.repo.command(BINARY, &args));
            }
        }
        let [files, reftable] = after_git.map(|samples| samples.median());
        table::row(&[
            format!("{name}, first after a `git commit`"),
            time(files),
            time(reftable),
            against(reftable / files, 2.0, ""),
        ]);
    }
}

/// Two equal trackers, one of which then takes many single commits with git's own upkeep running as
/// it would.
pub fn after_history(bench: &Workbench, commits: usize, rounds: usize) {
    let mut trackers = ["young", "aged"].map(|name| Tracker::import(bench, name, LARGE).0);
    let aged = &mut trackers[1];
    let packed_kilobytes = |repo: &Repo| {
        repo.wait_for_upkeep();
        repo.git(&["gc", "-q"]);
        let counts = repo.git(&["count-objects", "-v"]);
        counts
            .lines()
            .filter_map(|line| {
                line.strip_prefix("size-pack: ")
                    .or(line.strip_prefix("size: "))?
                    .parse::<f64>()
                    .ok()
            })
            .sum::<f64>()
    };
    let before = packed_kilobytes(&aged.repo);
    for commit in 0..commits {
        let (id, text) = (aged.any(), format!("Change {commit} of a long history"));
        aged.repo.bd(&match commit % 4 {
            0 => vec!["create", &text],
            1 => vec!["comment", &id, &text],
            _ => vec!["update", &id, "--title", &text],
        });
    }
    aged.repo.wait_for_upkeep();
    let (_, samples) = interleave(bench, &mut trackers, rounds);
    let columns = table::columns(&[
        "With `--json`",
        "After the import",
        "After the commits",
        "Ratio (target 1.3)",
    ]);
    table::start(
        &format!("100,000 beads after {commits} single commits:"),
        &columns,
    );
    for (((name, _), young), aged) in READS.iter().chain(WRITES).zip(&samples[0]).zip(&samples[1]) {
        table::row(&[
            name.to_string(),
            time(young.median()),
            time(aged.median()),
            against(aged.median() / young.median(), 1.3, ""),
        ]);
    }
    let aged = &trackers[1].repo;
    let writes: f64 = aged
        .git(&["rev-list", "--count", "refs/beads/data"])
        .parse()
        .expect("a count");
    println!(
        "\nGrowth after `git gc` (target 1 KB a write): {}",
        against(
            (packed_kilobytes(aged) - before) / (writes - 2.0),
            1.0,
            " KB"
        )
    );
}
