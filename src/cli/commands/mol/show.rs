//! `mol show`.

use crate::cli::commands::prelude::*;
use crate::cli::output::projection::plain;
use crate::cli::render::molecule::{groups, write};
use crate::model::field;
use crate::tracker::query::waves;
use crate::tracker::workflow::distilling;
use crate::tracker::workflow::molecules::{self};

pub fn run(id: &str, parallel: bool, context: &Context<'_>) -> Result<Report> {
    let (molecule, json, waves) = context.tracker()?.read(|view| {
        let molecule = molecules::molecule(view, view.find(id)?)?;
        let root = &molecule.root;
        let issues: Vec<&Bead> = [root]
            .into_iter()
            .chain(molecule.steps.iter().map(|(step, _)| step))
            .collect();
        let mut edges = Vec::new();
        for bead in &issues {
            edges.extend(
                view.named_edges(bead, false)?
                    .iter()
                    .map(|(to, edge)| edge.to_json(bead.id(), to)),
            );
        }
        let template = root
            .get(field::IS_TEMPLATE)
            .then(|| distilling::template_formula(view, root))
            .transpose()?;
        let variables: Vec<String> = template
            .into_iter()
            .flat_map(|formula| formula.vars.into_keys())
            .collect();
        let bonded = root.get(field::BONDED_FROM);
        let mut json = json!({
            "root": root, "issues": issues, "dependencies": edges, "variables": variables,
            "is_compound": bonded.is_some(), "bonded_from": bonded.unwrap_or(&json!([])),
        });
        let waves = if parallel {
            waves::waves(view, &Filter::plan(Some(root)))?.waves
        } else {
            Vec::new()
        };
        if parallel {
            json["parallel_groups"] = groups(&waves);
        }
        Ok((molecule, json, waves))
    })?;
    Ok(Report::new(json, Value::clone, move |json, page| {
        write(page, &molecule);
        if json["variables"] != json!([]) {
            page.field("Variables", &plain(&json["variables"]));
        }
        for (wave, number) in waves.iter().zip(1..) {
            page.heading(&format!("Group {number}"));
            rows::table(page, "  ", wave);
        }
    }))
}
