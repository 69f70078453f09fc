//! How far this clone is from its remote, in words.

use crate::model::{counted, dates};
use crate::tracker::sync::syncing::Distance;

pub fn describe(distance: &Distance) -> String {
    let Distance {
        remote,
        ahead,
        behind,
        fresh,
        stale_for,
    } = distance;
    let when = if *fresh { "" } else { " when last in touch" };
    if let Some(age) = stale_for {
        return format!(
            "Last in touch with {remote} {} ago; `git bd sync` catches up",
            dates::describe(*age)
        );
    }
    match ahead + behind {
        0 => format!("Up to date with {remote}{when}"),
        _ => format!(
            "{} ahead of {remote} and {behind} behind{when}; `git bd sync` evens that out",
            counted(*ahead, "commit")
        ),
    }
}
