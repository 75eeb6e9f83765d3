//! Work that blocks, on a thread for each item.

use std::{panic, thread};

/// Waits for all the work, and returns its results or the first error. The caller's thread takes the
/// first item, so that one item needs no other thread.
pub fn in_parallel<I: Send, T: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (mut items, work) = (items.into_iter(), &work);
    let own = items.next();
    let results: Vec<_> = thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let joined =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        own.map(work).into_iter().chain(joined).collect()
    });
    results.into_iter().collect()
}
