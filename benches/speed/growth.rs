//! Commands whose cost must follow the size of their input.

use serde_json::{Value, json};

use crate::table;
use crate::workbench::{BINARY, Repo, Samples, Workbench};

/// Four times the input may cost this many times as much.
const MOST_GROWTH: f64 = 6.0;
const RUNS: usize = 3;

/// Fills a tracker for an input of the given size, and returns the command line to time.
type Prepare = fn(&Repo, usize) -> String;

const CASES: [(&str, Prepare); 8] = [
    ("`close` of an epic's children", |repo, size| {
        import_around_root(repo, size, "parent-child", "open");
        let ids: Vec<String> = (0..size).map(id).collect();
        format!("close {}", ids.join(" "))
    }),
    ("`prune` of an epic's children", |repo, size| {
        import_around_root(repo, size, "parent-child", "closed");
        "prune --pattern t-* --force".into()
    }),
    ("`conflicts resolve --all`", |repo, size| {
        make_conflicts(repo, size);
        "conflicts resolve --all --swap".into()
    }),
    ("`batch` that builds a chain", |repo, size| {
        import(
            repo,
            (0..size).map(|number| json!({"id": id(number), "title": "Link"})),
        );
        write_lines(
            repo,
            (1..size).map(|number| format!("dep add {} {}", id(number), id(number - 1))),
        );
        "batch --file input".into()
    }),
    ("`dep add --file` that builds a chain", |repo, size| {
        import(
            repo,
            (0..size).map(|number| json!({"id": id(number), "title": "Link"})),
        );
        // The other way along from the batch, so that each new edge holds up all the earlier ones.
        write_lines(
            repo,
            (1..size).map(|number| json!({"from": id(number - 1), "to": id(number)})),
        );
        "dep add --file input".into()
    }),
    ("`delete --cascade`", |repo, size| {
        import_around_root(repo, size, "blocks", "open");
        "delete t-root --cascade --force".into()
    }),
    ("`graph` of one bead that blocks many", |repo, size| {
        import_around_root(repo, size, "blocks", "open");
        "graph t-root".into()
    }),
    ("`close` of a bead with many labels", |repo, size| {
        let labels: Vec<String> = (0..size).map(id).collect();
        import(
            repo,
            [json!({"id": "t-root", "title": "Root", "labels": labels})].into_iter(),
        );
        "close t-root".into()
    }),
];

fn id(number: usize) -> String {
    format!("t-n{number}")
}

fn write_lines(repo: &Repo, lines: impl Iterator<Item = impl std::fmt::Display>) {
    let text: String = lines.map(|line| format!("{line}\n")).collect();
    std::fs::write(repo.path.join("input"), text).expect("a scratch file");
}

fn import(repo: &Repo, records: impl Iterator<Item = Value>) {
    write_lines(repo, records);
    repo.bd(&["import", "input"]);
}

/// An epic, and `size` beads that each have an edge to it.
fn import_around_root(repo: &Repo, size: usize, edge: &str, status: &str) {
    let root = json!({"id": "t-root", "title": "Root", "issue_type": "epic", "status": status});
    let edges = json!([{"depends_on_id": "t-root", "type": edge}]);
    let others = (0..size).map(|number| json!({"id": id(number), "title": "One of many", "status": status, "dependencies": edges}));
    import(repo, others.chain([root]));
}

/// Merges two histories that gave every bead a different title.
fn make_conflicts(repo: &Repo, size: usize) {
    let entitle = |title: &str, year: u32| {
        let time = format!("{year}-01-01T00:00:00Z");
        import(
            repo,
            (0..size).map(|number| json!({"id": id(number), "title": title, "updated_at": time})),
        );
    };
    entitle("Base", 2020);
    repo.git(&["clone", "-q", "--mirror", ".", "other.git"]);
    let base = repo.git(&["rev-parse", "refs/beads/data"]);
    entitle("Theirs", 2021);
    repo.git(&["push", "-q", "--no-verify", "other.git", "refs/beads/data"]);
    repo.git(&["update-ref", "refs/beads/data", &base]);
    entitle("Ours", 2022);
    repo.git(&[
        "config",
        "beads.remote",
        &format!("{}/other.git", repo.name()),
    ]);
    repo.bd(&["pull"]);
}

pub fn measure(bench: &Workbench, size: usize) {
    let sizes = [size, 4 * size];
    let [small, large] = sizes.map(|size| size.to_string());
    table::start(
        "Growth with the input",
        &table::columns(&["Command", &small, &large, "Growth", "Target"]),
    );
    for (number, (name, prepare)) in CASES.iter().enumerate() {
        let [small, large] = sizes.map(|size| {
            let mut samples = Samples::default();
            for run in 0..RUNS {
                let repo = bench.repo(&format!("growth-{number}-{size}-{run}"));
                repo.git(&["config", "maintenance.auto", "false"]);
                repo.bd(&["init", "--prefix", "t"]);
                let line = prepare(&repo, size);
                samples.run(repo.command(BINARY, &line.split(' ').collect::<Vec<_>>()));
            }
            samples.median()
        });
        let [growth, target] = table::beside(large / small, MOST_GROWTH, "×");
        table::row(&[
            name.to_string(),
            table::time(small),
            table::time(large),
            growth,
            target,
        ]);
    }
}
