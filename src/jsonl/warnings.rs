//! Things in an imported file that are kept but worth a warning, gathered so that each kind is said
//! once.

use std::collections::BTreeMap;

const LINES_SHOWN: usize = 5;
const KINDS_SHOWN: usize = 25;

#[derive(Default)]
pub struct ImportWarnings {
    lines: BTreeMap<String, Vec<usize>>,
}

impl ImportWarnings {
    pub fn add(&mut self, line: usize, what: impl Into<String>) {
        let lines = self.lines.entry(what.into()).or_default();
        if lines.last() != Some(&line) {
            lines.push(line);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let describe = |(what, lines): (&String, &Vec<usize>)| {
            let shown: Vec<String> = lines
                .iter()
                .take(LINES_SHOWN)
                .map(usize::to_string)
                .collect();
            let more = if lines.len() > LINES_SHOWN {
                format!(" and {} more", lines.len() - LINES_SHOWN)
            } else {
                String::new()
            };
            format!(
                "{} {}{more}: {what}",
                if lines.len() > 1 { "lines" } else { "line" },
                shown.join(", ")
            )
        };
        let mut warnings: Vec<String> = self.lines.iter().take(KINDS_SHOWN).map(describe).collect();
        if self.lines.len() > KINDS_SHOWN {
            warnings.push(format!(
                "and {} more kinds of warning",
                self.lines.len() - KINDS_SHOWN
            ));
        }
        warnings
    }
}
