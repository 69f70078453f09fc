//! How much the rankings find in real trackers, and how well the default rules sort their beads.
//! `--nocapture` shows the figures.

use std::collections::{HashMap, HashSet};
use std::process::Command;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::corpus::shared;
use crate::support::{Dir, column, fixture, records, tracker};

const TRACKERS: [&str; 4] = ["beads-2026-01", "re-frame2", "abacus", "vscode-beads"];

fn path_of(name: &str) -> std::path::PathBuf {
    shared(&format!("corpus/trackers/{name}.jsonl"))
}

/// A tracker's beads without their edges, and with every id taken out of their text.
fn beads_of(name: &str) -> Vec<Value> {
    let all = records(&std::fs::read_to_string(path_of(name)).unwrap());
    let ids: HashSet<&str> = all.iter().filter_map(|bead| bead["id"].as_str()).collect();
    let id = Regex::new(r"[A-Za-z]\w*(?:-[A-Za-z0-9]+)+(?:\.\d+)*").unwrap();
    let cleaned = |text: &Value| {
        let kept = |found: &Captures<'_>| {
            Some(&found[0])
                .filter(|word| !ids.contains(word))
                .unwrap_or("")
                .to_owned()
        };
        id.replace_all(text.as_str().unwrap_or(""), kept)
            .into_owned()
    };
    let is_live = |bead: &&Value| {
        bead["title"].is_string() && bead["status"] != "tombstone" && bead["ephemeral"] != true
    };
    let copy = |bead: &Value| {
        let mut copy =
            json!({"id": bead["id"], "issue_type": bead["issue_type"], "status": "closed"});
        for field in [
            "title",
            "description",
            "design",
            "acceptance_criteria",
            "notes",
            "close_reason",
        ] {
            copy[field] = cleaned(&bead[field]).into();
        }
        if !copy["title"]
            .as_str()
            .unwrap()
            .contains(char::is_alphanumeric)
        {
            copy["title"] = "Untitled".into();
        }
        let comments = bead["comments"].as_array().into_iter().flatten();
        copy["comments"] = comments.map(|comment| json!({"author": "a", "text": format!("{}.", cleaned(&comment["text"])), "created_at": comment["created_at"]})).collect();
        copy
    };
    all.iter().filter(is_live).map(copy).collect()
}

fn embedder() -> String {
    std::env::var("MINILM_EMBEDDER")
        .expect("MINILM_EMBEDDER is the command that runs embedder/minilm.py")
}

/// A tracker of the corpus, with the links that its authors made.
struct Linked {
    repo: Dir,
    titles: HashMap<String, String>,
    links: Vec<Value>,
    /// The model's vector for each text that is searched for.
    vectors: HashMap<String, String>,
}

impl Linked {
    fn new(name: &str) -> Linked {
        let (repo, beads) = (tracker(), beads_of(name));
        repo.import(&beads);
        let pairs = Command::new(shared("tools/recall-pairs"))
            .arg(path_of(name))
            .output()
            .unwrap();
        let title = |bead: &Value| {
            (
                bead["id"].as_str().unwrap().into(),
                bead["title"].as_str().unwrap().into(),
            )
        };
        Linked {
            repo,
            titles: beads.iter().map(title).collect(),
            links: records(&String::from_utf8(pairs.stdout).unwrap()),
            vectors: HashMap::new(),
        }
    }

    /// Turns the hybrid on. The model takes a second to load, so it embeds all the queries now, and
    /// each search is handed its own.
    fn embed(&mut self, queries: &[String]) {
        let command = format!(
            r#"if [ -n "$VECTOR" ]; then echo "$VECTOR"; else {}; fi"#,
            embedder()
        );
        self.repo.git(&["config", "beads.embedder", &command]);
        self.repo.bd(&["embed"]);
        let lines: String = queries
            .iter()
            .map(|text| text.replace(char::is_control, " ") + "\n")
            .collect();
        let vectors = self
            .repo
            .run("sh", &["-c", &embedder()], lines.as_bytes())
            .ok()
            .stdout;
        self.vectors = queries
            .iter()
            .cloned()
            .zip(vectors.lines().map(str::to_owned))
            .collect();
    }

    fn found(&self, command: &[&str], text: &str) -> Vec<String> {
        let repo = self
            .repo
            .with_env("VECTOR", self.vectors.get(text).map_or("", String::as_str));
        let run = repo.bd(&[
            command,
            &["--json", "--no-memories", "-n", "11", "--", text],
        ]
        .concat());
        assert!(!run.stderr.contains("beads.embedder"), "{}", run.stderr);
        column(&run.json(), "id")
            .into_iter()
            .map(str::to_owned)
            .collect()
    }

    /// For each link, the share of its targets in the first ten: by title, and by `similar`.
    fn recall(&self) -> Vec<[f64; 2]> {
        let recall = |link: &Value| {
            let (id, relevant) = (
                link["query"].as_str().unwrap(),
                link["relevant"].as_array().unwrap(),
            );
            [
                self.found(&["search", "--all"], &self.titles[id]),
                self.found(&["similar"], id),
            ]
            .map(|found| {
                let first = found.iter().filter(|other| *other != id).take(10);
                first
                    .filter(|other| relevant.contains(&json!(other)))
                    .count() as f64
                    / relevant.len() as f64
            })
        };
        self.links.iter().map(recall).collect()
    }

    fn paraphrases_found(&self, paraphrases: &[(&str, &str)]) -> usize {
        let is_found = |(id, text): &&(&str, &str)| {
            self.found(&["search", "--all"], text)
                .iter()
                .take(10)
                .any(|found| found == id)
        };
        paraphrases.iter().filter(is_found).count()
    }
}

fn means(recalls: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|way| recalls.iter().map(|recall| recall[way]).sum::<f64>() / recalls.len() as f64)
}

#[test]
#[ignore = "needs the corpus in ../shared, and the embedder with its model"]
fn words_find_the_linked_beads_and_meaning_adds_the_paraphrases_without_losing_any() {
    let file = std::fs::read_to_string(fixture("paraphrases.tsv")).unwrap();
    let paraphrases: Vec<(&str, &str)> = file
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .collect();
    let measure = |name: &str| {
        let mut linked = Linked::new(name);
        let asked = if name == TRACKERS[0] {
            &paraphrases[..]
        } else {
            &[]
        };
        let by_words = (linked.recall(), linked.paraphrases_found(asked));
        let titles = linked
            .links
            .iter()
            .map(|link| linked.titles[link["query"].as_str().unwrap()].clone());
        let queries: Vec<String> = titles
            .chain(asked.iter().map(|(_, text)| text.to_string()))
            .collect();
        linked.embed(&queries);
        [by_words, (linked.recall(), linked.paraphrases_found(asked))]
    };
    let results = std::thread::scope(|scope| {
        TRACKERS
            .map(|name| scope.spawn(|| measure(name)))
            .map(|thread| thread.join().unwrap())
    });
    let [bm25, hybrid] = [0, 1].map(|method| {
        let recalls: Vec<[f64; 2]> = results
            .iter()
            .flat_map(|result| result[method].0.clone())
            .collect();
        assert_eq!(recalls.len(), 1493);
        (means(&recalls), results[0][method].1)
    });
    println!(
        "[search, similar] and paraphrases of {}: BM25 {bm25:.3?}, hybrid {hybrid:.3?}",
        paraphrases.len()
    );
    assert!(bm25.0[0] >= 0.33 && bm25.0[1] >= 0.44);
    assert!(hybrid.0[0] >= bm25.0[0] && hybrid.0[1] >= bm25.0[1]);
    assert!(paraphrases.len() >= 30 && 2 * hybrid.1 >= 3 * bm25.1.max(1));
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn the_default_rules_find_most_of_the_bugs_of_real_trackers() {
    let (mut bugs, mut bugs_found) = (0, 0);
    for name in TRACKERS {
        let (repo, mut beads) = (tracker(), beads_of(name));
        beads.retain(|bead| {
            ["bug", "feature", "task", "chore"].contains(&bead["issue_type"].as_str().unwrap_or(""))
        });
        let file = |(number, bead): (usize, &Value)| {
            let text = format!(
                "{}\n\n{}",
                bead["title"].as_str().unwrap(),
                bead["description"].as_str().unwrap()
            );
            repo.write(&format!("{number}.md"), text)
        };
        let files: Vec<String> = beads.iter().enumerate().map(file).collect();
        let args = ["intake", "add", "--dry-run"]
            .into_iter()
            .chain(files.iter().map(String::as_str));
        let (triaged, types) = (repo.json(&args.collect::<Vec<_>>()), json!(beads));
        let pairs: Vec<(&str, &str)> = column(&types, "issue_type")
            .into_iter()
            .zip(column(&triaged, "issue_type"))
            .collect();
        let count = |test: &dyn Fn(&str, &str) -> bool| {
            pairs
                .iter()
                .filter(|(real, guess)| test(real, guess))
                .count()
        };
        let commonest = ["bug", "feature", "task", "chore"]
            .map(|kind| count(&|real, _| real == kind))
            .into_iter()
            .max()
            .unwrap();
        let (own, found) = (
            count(&|real, _| real == "bug"),
            count(&|real, guess| real == "bug" && guess == "bug"),
        );
        let share = |count: usize| count as f64 / pairs.len() as f64;
        println!(
            "{name}: {} beads; rules {:.2}, commonest {:.2}; {found} of {own} bugs found",
            pairs.len(),
            share(count(&|real, guess| real == guess)),
            share(commonest)
        );
        (bugs, bugs_found) = (bugs + own, bugs_found + found);
    }
    assert!(3 * bugs_found > 2 * bugs);
}
