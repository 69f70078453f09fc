//! How far this clone is from its remote, in words.

use crate::model::counted;
use crate::tracker::sync::syncing::Distance;

pub fn describe(distance: &Distance) -> String {
    let Distance {
        remote,
        ahead,
        behind,
        fresh,
    } = distance;
    let when = if *fresh { "" } else { " when last in touch" };
    match ahead + behind {
        0 => format!("Up to date with {remote}{when}"),
        _ => format!(
            "{} ahead of {remote} and {behind} behind{when}; `git bd sync` evens that out",
            counted(*ahead, "commit")
        ),
    }
}
