//! Unrolling loops.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::compose::Kitchen;
use super::placeholders::{check_steps, fill};
use super::schema::{Loop, Step, walk};
use super::{arithmetic, order};
use crate::model::{Hint, limits};

impl Kitchen<'_> {
    pub(super) fn unroll(&mut self, steps: Vec<Step>) -> Result<Vec<Step>> {
        let mut unrolled = Vec::new();
        for mut step in steps {
            step.children = self.unroll(step.children)?;
            let Some(repeat) = step.repeat.take() else {
                self.count(1)?;
                unrolled.push(step);
                continue;
            };
            let (mut rounds, mut previous, mut size) = (Vec::new(), Step::default(), 0);
            for (value, number) in self.values_of(&step, &repeat)?.zip(1..) {
                let value = value.to_string();
                let names = [(repeat.var.as_str(), value.as_str())];
                let mut round = self
                    .budget
                    .instantiate(&repeat.body, &names[..usize::from(!repeat.var.is_empty())])?;
                size += walk(&round).len();
                check_steps(size)?;
                order::qualify(&mut round, &format!("{}.iter{number}.", step.id))?;
                if let Some(first) = round.first_mut().filter(|_| !repeat.until.is_empty()) {
                    first.labels.push(format!(
                        "loop:{}",
                        serde_json::json!({"until": repeat.until, "max": repeat.max})
                    ));
                    self.warnings.push(format!(
                        "{} has `until`, so it gets one round; nothing repeats it",
                        step.place()
                    ));
                }
                order::inherit(&mut round, &previous, &mut self.budget)?;
                previous.needs = order::exits(&round);
                rounds.extend(round);
            }
            // A loop of no rounds leaves no step, but costs as much as one.
            self.count(usize::from(rounds.is_empty()))?;
            let rounds = order::replace(step, rounds, &mut self.gone, &mut self.budget)?;
            unrolled.extend(self.unroll(rounds)?);
        }
        Ok(unrolled)
    }

    fn values_of(&self, step: &Step, repeat: &Loop) -> Result<RangeInclusive<i64>> {
        let number = |text: &str| {
            let text = fill(text, &mut |name, _| {
                self.values.get(name).map(String::as_str)
            })?;
            arithmetic::evaluate(&text).ok_or_else(|| {
                step.fault(
                    format!("has the bound {text:?}, which is not a whole number"),
                    Hint::CorrectArithmetic,
                )
            })
        };
        let values = match (
            &repeat.count,
            repeat.range.split_once(".."),
            repeat.until.is_empty(),
        ) {
            _ if repeat.body.is_empty() => {
                return Err(step.fault("is a loop with no body", "Add steps to `body`."));
            }
            (Some(count), None, true) => 1..=number(count.as_str().unwrap_or(&count.to_string()))?,
            (None, Some((first, last)), true) => number(first)?..=number(last)?,
            (None, None, false) if repeat.max.is_some() => 1..=1,
            _ => {
                return Err(step.fault(
                    "is a loop that does not say how often",
                    "Give exactly one of count = N, range = \"A..B\", or until with max.",
                ));
            }
        };
        check_steps(values.clone().take(limits::STEPS + 1).count()).map(|()| values)
    }
}
