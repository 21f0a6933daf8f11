//! Runs the core's work without the GIL, on thread pools that survive `fork`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::progress::Progress;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(50);

/// A forked child inherits pools but not their threads, so pools are kept by process as well as by size.
type Pools = HashMap<(u32, usize), Arc<ThreadPool>>;
static POOLS: LazyLock<Mutex<Pools>> = LazyLock::new(Mutex::default);

/// Needs the GIL, so that no other Python thread can fork while the lock is held.
fn pool(_gil: Python<'_>, threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    // To rayon, 0 means `RAYON_NUM_THREADS` or else every core.
    let key = (std::process::id(), threads.unwrap_or(0));
    let mut pools = POOLS.lock().expect("nothing panics while holding it");
    if let Some(pool) = pools.get(&key) {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().num_threads(key.1).build();
    let pool = pool.map_err(|error| Error::Input(format!("cannot start {} threads: {error}", key.1)))?;
    Ok(pools.entry(key).or_insert(Arc::new(pool)).clone())
}

/// Runs a short job on `threads` threads, or on all of them.
pub fn run<T: Send>(py: Python<'_>, threads: Option<usize>, job: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let pool = pool(py, threads)?;
    Ok(py.detach(|| pool.install(job))?)
}

/// Runs a long job, passing its reports to `on_progress(stage, fraction)` and stopping it on Ctrl-C.
pub fn run_watched<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    on_progress: Option<Py<PyAny>>,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py, threads)?;
    let progress = &Progress::default();
    let attend = |py: Python<'_>| {
        py.check_signals()?;
        match (&on_progress, progress.take()) {
            (Some(callback), Some(report)) => callback.call1(py, report).map(drop),
            _ => Ok(()),
        }
    };
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            // Nobody listens after an interruption, so a failed send is expected.
            scope.spawn(move |_| drop(sender.send(job(progress))));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return Ok(result?),
                    Err(mpsc::RecvTimeoutError::Timeout) => Python::attach(attend).inspect_err(|_| progress.stop())?,
                    // The job panicked, and the scope resumes that panic.
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Stopped.into()),
                }
            }
        })
    })
}
