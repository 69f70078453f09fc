//! Advice: steps that are put before and after every step that matches.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::compose::Kitchen;
use super::order;
use super::schema::{Advice, Step, visit, walk};
use crate::model::Condition;

/// The steps that go before and after each target.
type Additions = HashMap<String, [Vec<Step>; 2]>;

impl Kitchen<'_> {
    pub(super) fn advise(&mut self, mut steps: Vec<Step>, all: &[Advice]) -> Result<Vec<Step>> {
        // Advice is not given on advice.
        let own: HashSet<String> = walk(&steps)
            .iter()
            .map(|(step, _)| step.id.clone())
            .collect();
        for mut advice in all.iter().cloned() {
            let pattern = Condition::glob(&advice.target)?;
            let mut additions = Additions::new();
            for (step, _) in walk(&steps)
                .into_iter()
                .filter(|(step, _)| own.contains(&step.id) && pattern.is_match(&step.id))
            {
                let names = [
                    ("step.id", step.id.as_str()),
                    ("step.title", step.title.as_str()),
                ];
                let [before, after] = advice
                    .sides()
                    .map(|side| self.budget.instantiate(side, &names));
                let sides = [before?, after?];
                self.count(sides.iter().map(|side| walk(side).len()).sum())?;
                additions.insert(step.id.clone(), sides);
            }
            visit(&mut steps, &mut |step| {
                let awaited = step
                    .needs
                    .iter()
                    .chain(step.waits.iter().map(|wait| &wait.children_of));
                let followers = awaited.filter_map(|id| additions.get(id));
                let followers: Vec<String> = followers
                    .flat_map(|[_, after]| order::usual_exits(after))
                    .collect();
                self.budget.spend_edges(followers.len())?;
                step.needs.extend(followers);
                Ok(())
            })?;
            steps = self.surround(steps, &mut additions)?;
        }
        Ok(steps)
    }

    fn surround(&mut self, steps: Vec<Step>, additions: &mut Additions) -> Result<Vec<Step>> {
        let mut surrounded = Vec::new();
        for mut step in steps {
            step.children = self.surround(step.children, additions)?;
            let [mut before, mut after] = additions.remove(&step.id).unwrap_or_default();
            let exits = order::usual_exits(&before);
            order::inherit(&mut before, &step, &mut self.budget)?;
            step.needs.extend(exits);
            let conditions = step.all_conditions().cloned().collect();
            let target = Step {
                needs: vec![step.id.clone()],
                conditions,
                ..Step::default()
            };
            order::inherit(&mut after, &target, &mut self.budget)?;
            for added in before
                .iter_mut()
                .chain(&mut after)
                .filter(|added| added.title.is_empty())
            {
                added.title.clone_from(&added.id);
            }
            surrounded.extend(before.into_iter().chain([step]).chain(after));
        }
        Ok(surrounded)
    }
}
