//! Work on threads, with results in an order that does not depend on them.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::Reader;
use crate::Result;

pub fn available() -> usize {
    // Asking reads several files on Linux, which takes longer than a small fit.
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` in order on up to `threads` threads.
pub fn map<T: Send, U: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    function: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let items: Vec<T> = items.into_iter().collect();
    let helpers = threads.min(items.len()).saturating_sub(1);
    if helpers == 0 {
        return items.into_iter().map(function).collect();
    }
    let mut results: Vec<Option<U>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    on_threads(vec![(); helpers + 1], &|()| {
        let next = || lock(&queue).next();
        while let Some((item, result)) = next() {
            *result = Some(function(item));
        }
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// Runs `work` on each item, the first on this thread.
fn on_threads<T: Send>(items: Vec<T>, work: &(dyn Fn(T) + Sync)) {
    let mut items = items.into_iter();
    let first = items.next();
    std::thread::scope(|scope| {
        items.for_each(|item| _ = scope.spawn(move || work(item)));
        first.into_iter().for_each(work);
    });
}

/// Folds a decoded chunk, given the number of rows before it.
pub type FoldChunk<'a, S> = &'a (dyn Fn(&mut dyn Reader, u64) -> Result<S> + Sync);
/// Takes a chunk's state and its size in bytes.
pub type Consume<'a, S> = &'a mut (dyn FnMut(S, u64) -> Result<()> + Send);

/// Decodes and folds chunks in parallel and consumes their states in order. The first error in row order wins.
pub fn run_chunks<S: Send>(
    readers: Vec<Box<dyn Reader + '_>>,
    rows_before: u64,
    fold: FoldChunk<'_, S>,
    consume: Consume<'_, S>,
) -> Result<()> {
    let pipeline = Pipeline {
        most_ahead: 2 * readers.len(),
        claims: Mutex::new((0, false)),
        turns: Mutex::new(Turns { numbered: 0, rows_before, consumed: 0, ready: BTreeMap::new(), stopped: false }),
        changed: Condvar::new(),
        consumer: Mutex::new((consume, Ok(()))),
    };
    on_threads(readers, &|mut reader| pipeline.work(&mut *reader, fold));
    pipeline.consumer.into_inner().unwrap_or_else(PoisonError::into_inner).1
}

struct Pipeline<'a, S> {
    /// How many states may wait to be consumed, which bounds memory.
    most_ahead: usize,
    /// The next chunk's index, and whether the source has ended.
    claims: Mutex<(usize, bool)>,
    turns: Mutex<Turns<S>>,
    changed: Condvar,
    consumer: Mutex<(Consume<'a, S>, Result<()>)>,
}

struct Turns<S> {
    numbered: usize,
    rows_before: u64,
    consumed: usize,
    ready: BTreeMap<usize, (Result<S>, u64)>,
    stopped: bool,
}

impl<S> Pipeline<'_, S> {
    fn work(&self, reader: &mut dyn Reader, fold: FoldChunk<'_, S>) {
        let _guard = StopOnPanic(self);
        while let Some((index, claimed)) = self.claim(reader) {
            let bytes = *claimed.as_ref().unwrap_or(&0);
            let rows = claimed.and_then(|_| reader.decode());
            // A chunk learns the number of its first row once all the earlier ones are decoded.
            let Some(mut turns) =
                self.wait(|turns| turns.numbered == index && index < turns.consumed + self.most_ahead)
            else {
                return;
            };
            let rows_before = turns.rows_before;
            turns.rows_before += *rows.as_ref().unwrap_or(&0) as u64;
            turns.numbered += 1;
            drop(turns);
            self.changed.notify_all();
            let state = rows.map_err(|error| error.after_rows(rows_before)).and_then(|_| fold(reader, rows_before));
            lock(&self.turns).ready.insert(index, (state, bytes));
            self.consume_ready();
        }
    }

    fn claim(&self, reader: &mut dyn Reader) -> Option<(usize, Result<u64>)> {
        let mut claims = lock(&self.claims);
        let claimed = if claims.1 { None } else { reader.claim().transpose() };
        *claims = (claims.0 + 1, !matches!(claimed, Some(Ok(_))));
        Some((claims.0 - 1, claimed?))
    }

    fn wait(&self, until: impl Fn(&Turns<S>) -> bool) -> Option<MutexGuard<'_, Turns<S>>> {
        let turns = self.changed.wait_while(lock(&self.turns), |turns| !turns.stopped && !until(turns));
        turns.ok().filter(|turns| !turns.stopped)
    }

    /// Only the thread that takes the next state can be here, since `consumed` moves on after it is done.
    fn consume_ready(&self) {
        let mut turns = lock(&self.turns);
        while let Some((state, bytes)) =
            (!turns.stopped).then_some(turns.consumed).and_then(|next| turns.ready.remove(&next))
        {
            drop(turns);
            let (consume, outcome) = &mut *lock(&self.consumer);
            *outcome = state.and_then(|state| consume(state, bytes));
            turns = lock(&self.turns);
            turns.consumed += 1;
            turns.stopped |= outcome.is_err();
            self.changed.notify_all();
        }
    }
}

/// Releases the other threads if this one panics, so that the panic is not a hang.
struct StopOnPanic<'a, 'b, S>(&'a Pipeline<'b, S>);

impl<S> Drop for StopOnPanic<'_, '_, S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.turns).stopped = true;
            self.0.changed.notify_all();
        }
    }
}
