//! Searching the large tracker, with its search index built.

use std::time::Instant;

use serde_json::Value;

use crate::everyday::Tracker;
use crate::table::{self, against, time};
use crate::workbench::{BINARY, Floors, Samples, Workbench};

pub fn measure(bench: &Workbench, tracker: &Tracker, rounds: usize) {
    let (repo, ids) = (&tracker.repo, &tracker.sample.any);
    let started = Instant::now();
    repo.bd(&["similar", &ids[0]]);
    let building = started.elapsed().as_secs_f64() * 1000.0;
    let mut floors = Floors::default();
    let mut samples: [Samples; 4] = Default::default();
    for id in ids.iter().cycle().take(rounds) {
        let shown: Value = serde_json::from_str(&repo.bd(&["show", id, "--json"])).expect("JSON");
        let sentence = format!(
            "what did we decide about {}",
            shown[0]["title"].as_str().expect("a title")
        );
        bench.time_floors(&mut floors);
        for (samples, [command, argument]) in samples.iter_mut().zip([
            ["search", &sentence],
            ["similar", &sentence],
            ["similar", id],
            ["context", id],
        ]) {
            samples.run(repo.command(BINARY, &[command, argument, "--json"]));
        }
    }
    let r = floors.read.median();
    table::start(
        &format!(
            "Recall on {} beads, with R at {}. Building the index took {}:",
            tracker.size,
            time(r),
            time(building)
        ),
        &table::columns(&[
            "With `--json`",
            "Median",
            "Against R (target 40)",
            "Slowest",
        ]),
    );
    for (name, samples) in [
        "`search` of a sentence",
        "`similar TEXT`",
        "`similar ID`",
        "`context`",
    ]
    .into_iter()
    .zip(&samples)
    {
        table::row(&[
            name.into(),
            time(samples.median()),
            against(samples.median() / r, 40.0, " R"),
            time(samples.slowest()),
        ]);
    }
}
