//! When each commit was made, as far as clocks can be believed.
//!
//! A commit's own date is its author's clock. Its committer date is never before its parents', so
//! one fast clock would move that of every later commit. Here the dates that agree with the most
//! others are believed, and each of the rest is held between its nearest neighbours that are.

use std::collections::HashMap;

use crate::model::Time;
use crate::store::{Commit, ObjectId};

pub struct Timeline(HashMap<ObjectId, Time>);

impl Timeline {
    /// `commits` is the whole history of `tip`.
    pub fn from_commits(commits: &HashMap<ObjectId, Commit>, tip: ObjectId, now: Time) -> Timeline {
        let mut times = HashMap::new();
        // Each line of first parents is dated by itself, between where it forks and where it is
        // merged.
        let mut lines = vec![(tip, now)];
        while let Some((last, latest)) = lines.pop() {
            let (mut line, mut next) = (Vec::new(), Some(last));
            while let Some(id) = next.filter(|id| !times.contains_key(id)) {
                line.push(id);
                next = commits[&id].parents.first().copied();
            }
            line.reverse();
            let earliest = next.map_or(Time::ZERO, |fork| times[&fork]).min(latest);
            let dates: Vec<Time> = line.iter().map(|id| commits[id].author.time).collect();
            let mut merged = Vec::new();
            for (id, time) in line.into_iter().zip(in_order(&dates, earliest, latest)) {
                times.insert(id, time);
                merged.extend(
                    commits[&id]
                        .parents
                        .iter()
                        .skip(1)
                        .map(|parent| (*parent, time)),
                );
            }
            // The earliest merge of a commit gives the closest bound on its date.
            lines.extend(merged.into_iter().rev());
        }
        Timeline(times)
    }

    pub fn time(&self, commit: ObjectId) -> Time {
        self.0.get(&commit).copied().unwrap_or_default()
    }
}

/// Changes as few dates as will put them in order, between two bounds.
fn in_order(dates: &[Time], earliest: Time, latest: Time) -> Vec<Time> {
    // For each date, the length of the longest ordered run that begins with it. `starts[n]` is the
    // latest date that begins a run of n + 1.
    let (mut lengths, mut starts) = (vec![0; dates.len()], Vec::<Time>::new());
    for (place, date) in dates.iter().enumerate().rev() {
        if (earliest..=latest).contains(date) {
            let following = starts.partition_point(|start| start >= date);
            match starts.get_mut(following) {
                Some(start) => *start = *date,
                None => starts.push(*date),
            }
            lengths[place] = following + 1;
        }
    }
    let (mut times, mut wanted, mut floor) = (Vec::new(), starts.len(), earliest);
    // `latest` comes last, and is always believed.
    for (place, length) in lengths.iter().chain([&0]).enumerate() {
        let believed = match dates.get(place) {
            Some(&date) if wanted > 0 && *length == wanted && date >= floor => date,
            Some(_) => continue,
            None => latest,
        };
        for date in dates.iter().take(place + 1).skip(times.len()) {
            floor = (*date).clamp(floor, believed);
            times.push(floor);
        }
        wanted = wanted.saturating_sub(1);
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_date_is_held_between_its_neighbours() {
        for (dates, expected) in [
            ([10, 20, 30, 40], [10, 20, 30, 40]),
            ([10, 900, 30, 40], [10, 30, 30, 40]),
            ([10, 90, 30, 40], [10, 30, 30, 40]),
            ([10, 20, 2, 40], [10, 20, 20, 40]),
            ([10, 20, 30, 25], [10, 20, 30, 30]),
            ([10, 20, 900, 901], [10, 20, 100, 100]),
        ] {
            assert_eq!(
                in_order(&dates.map(Time), Time::ZERO, Time(100)),
                expected.map(Time)
            );
        }
    }
}
