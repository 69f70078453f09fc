//! Sharing a long job between cores.

use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};

/// More would only wait for the one thread that takes their results.
const WORKERS: usize = 2;
/// How many batches may be under way, which bounds the memory that they hold.
const AHEAD: usize = 4 * WORKERS;
const LOST: &str = "a worker thread stopped";

/// Maps `inputs` on other threads, `batch` at a time, while this one gives the results to `take` in
/// order. `worker` makes each thread's function. Inputs that do not fill one batch start no thread.
///
/// What `take` returns is dropped by the thread that made the result: freeing another thread's
/// memory means waiting for that thread's lock in the allocator.
pub fn map_in_order<I: Send, O: Send, Spent: Send, W: FnMut(I) -> O + Send>(
    inputs: impl IntoIterator<Item = I>,
    batch: usize,
    worker: impl Fn() -> W,
    mut take: impl FnMut(O) -> Result<Spent>,
) -> Result<()> {
    let mut inputs = inputs.into_iter().fuse();
    let mut next_batch = || inputs.by_ref().take(batch).collect::<Vec<I>>();
    let mut waiting = next_batch();
    if waiting.len() < batch {
        let mut results = waiting.into_iter().map(worker());
        return results.try_for_each(|result| take(result).map(drop));
    }
    thread::scope(|scope| {
        let mut lanes = Vec::new();
        for _ in 0..WORKERS {
            let (jobs, queue) = mpsc::channel::<(Vec<I>, Vec<Spent>)>();
            let (done, results) = mpsc::channel::<Vec<O>>();
            let mut work = worker();
            let serve = move || {
                queue.iter().try_for_each(|(job, spent)| {
                    drop(spent);
                    done.send(job.into_iter().map(&mut work).collect()).ok()
                })
            };
            thread::Builder::new()
                .spawn_scoped(scope, serve)
                .context("cannot start a thread")?;
            lanes.push((jobs, results, Vec::new()));
        }
        let (mut sent, mut taken) = (0, 0);
        while taken < sent || !waiting.is_empty() {
            if !waiting.is_empty() && sent < taken + AHEAD {
                let (jobs, _, spent) = &mut lanes[sent % WORKERS];
                let job = (waiting, std::mem::take(spent));
                jobs.send(job).ok().context(LOST)?;
                (waiting, sent) = (next_batch(), sent + 1);
            } else {
                let (_, results, spent) = &mut lanes[taken % WORKERS];
                for result in results.recv().context(LOST)? {
                    spent.push(take(result)?);
                }
                taken += 1;
            }
        }
        Ok(())
    })
}

/// Runs `work` on another thread while this one runs `meanwhile`.
pub fn beside<T: Send>(
    work: impl FnOnce() -> Result<T> + Send,
    meanwhile: impl FnOnce() -> Result<()>,
) -> Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .spawn_scoped(scope, work)
            .context("cannot start a thread")?;
        meanwhile()?;
        worker.join().ok().context(LOST)?
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order_at_every_length() {
        for length in 0..100 {
            let mut seen = Vec::new();
            let take = |double| {
                seen.push(double);
                Ok(())
            };
            map_in_order(0..length, 3, || |number| number * 2, take).unwrap();
            assert_eq!(
                seen,
                (0..length).map(|number| number * 2).collect::<Vec<_>>()
            );
        }
    }

    #[test]
    fn what_is_spent_is_dropped_by_the_thread_that_made_it() {
        struct Made<'a>(thread::ThreadId, &'a AtomicUsize);
        impl Drop for Made<'_> {
            fn drop(&mut self) {
                let is_away = self.0 != thread::current().id();
                self.1.fetch_add(usize::from(is_away), Ordering::Relaxed);
            }
        }
        let away = AtomicUsize::new(0);
        let worker = || |_| Made(thread::current().id(), &away);
        map_in_order(0..1000, 1, worker, Ok).unwrap();
        // The last batches have no next job to go back with.
        assert!(away.into_inner() <= AHEAD);
    }

    #[test]
    fn the_first_error_ends_an_endless_job() {
        let take = |number| {
            if number < 50 {
                Ok(())
            } else {
                anyhow::bail!("stopped at {number}")
            }
        };
        let error = map_in_order(0.., 3, || |number: u64| number, take).unwrap_err();
        assert_eq!(error.to_string(), "stopped at 50");
    }
}
