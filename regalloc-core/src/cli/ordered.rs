//! Work on several threads whose results are used in order, as soon as they can be.

use std::collections::BTreeMap;
use std::iter::Enumerate;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};

/// Turns each item into a result, and gives the results to `consume` in the items' order, up to
/// the first error. Each of up to `threads` threads, this one among them, gets a `new_worker`.
pub(super) fn for_each<I, T: Send, E: Send, W: FnMut(I) -> Result<T, E>>(
    threads: NonZeroUsize,
    items: impl Iterator<Item = I> + Send,
    new_worker: impl Fn() -> W + Sync,
    mut consume: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let queue = Queue {
        items: Mutex::new(items.enumerate()),
        new_worker,
        results: Mutex::default(),
        consumer: Mutex::new(Consumer { consume: &mut consume, next: 0, outcome: Ok(()) }),
        has_failed: AtomicBool::new(false),
    };
    thread::scope(|scope| queue.work(scope, threads.get() - 1));
    queue.drain(&mut lock(&queue.consumer));
    queue.consumer.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

struct Queue<'c, Items, NewWorker, T, E> {
    items: Mutex<Enumerate<Items>>,
    new_worker: NewWorker,
    /// Those that wait for their turn.
    results: Mutex<BTreeMap<usize, Result<T, E>>>,
    consumer: Mutex<Consumer<'c, T, E>>,
    has_failed: AtomicBool,
}

struct Consumer<'c, T, E> {
    consume: &'c mut (dyn FnMut(T) -> Result<(), E> + Send),
    next: usize,
    outcome: Result<(), E>,
}

impl<Items, NewWorker, Worker, T: Send, E: Send> Queue<'_, Items, NewWorker, T, E>
where
    Items: Iterator + Send,
    NewWorker: Fn() -> Worker + Sync,
    Worker: FnMut(Items::Item) -> Result<T, E>,
{
    /// A thread starts the next once it has found work, so that there are never many to spare.
    fn work<'s>(&'s self, scope: &'s Scope<'s, '_>, more_threads: usize) {
        let Some(first) = self.take() else { return };
        if let Some(more) = more_threads.checked_sub(1) {
            // If the system has no thread to give, those that there are will do.
            let _ = thread::Builder::new().spawn_scoped(scope, move || self.work(scope, more));
        }
        let mut worker = (self.new_worker)();
        for (index, item) in std::iter::once(first).chain(std::iter::from_fn(|| self.take())) {
            let result = worker(item);
            self.has_failed.fetch_or(result.is_err(), Relaxed);
            lock(&self.results).insert(index, result);
            // Nobody waits for the consumer: what is left now is found later.
            if let Ok(mut consumer) = self.consumer.try_lock() {
                self.drain(&mut consumer);
            }
        }
    }

    /// When an item fails every earlier one has been taken, so the first error will be found.
    fn take(&self) -> Option<(usize, Items::Item)> {
        if self.has_failed.load(Relaxed) { None } else { lock(&self.items).next() }
    }

    fn drain(&self, consumer: &mut Consumer<'_, T, E>) {
        while consumer.outcome.is_ok() {
            let Some(result) = lock(&self.results).remove(&consumer.next) else { return };
            consumer.outcome = result.and_then(&mut *consumer.consume);
            consumer.next += 1;
        }
        self.has_failed.store(true, Relaxed);
    }
}

/// A panic that poisons a lock comes out of the scope anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    /// The first item is held back until the other thread has finished the second.
    fn run(failing: &[usize]) -> (Vec<usize>, Result<(), usize>) {
        let (mut seen, barrier) = (Vec::new(), Barrier::new(2));
        let worker = |item| {
            if item == 0 || item == 2 {
                barrier.wait();
            }
            if failing.contains(&item) { Err(item) } else { Ok(item) }
        };
        let consume = |item| {
            seen.push(item);
            Ok(())
        };
        let outcome = for_each(NonZeroUsize::new(2).unwrap(), 0..6, || worker, consume);
        (seen, outcome)
    }

    #[test]
    fn results_come_in_order() {
        assert_eq!(run(&[]), (vec![0, 1, 2, 3, 4, 5], Ok(())));
    }

    #[test]
    fn the_first_error_ends_them() {
        assert_eq!(run(&[0, 2]), (vec![], Err(0)));
        assert_eq!(run(&[3, 4]), (vec![0, 1, 2], Err(3)));
    }
}
