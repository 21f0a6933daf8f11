//! Lets another thread watch a long job and stop it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// Shared between a job, which reports to it, and whoever waits for the job.
#[derive(Default)]
pub struct Progress {
    stopped: AtomicBool,
    latest: Mutex<Option<(&'static str, f32)>>,
}

impl Progress {
    /// Records that `fraction` of `stage` is done, and fails if the job should stop.
    pub fn report(&self, stage: &'static str, fraction: f32) -> Result<()> {
        *self.latest.lock().expect("nothing panics while holding it") = Some((stage, fraction));
        self.check()
    }

    /// Fails if the job should stop. Jobs call this several times a second.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) { Err(Error::Stopped) } else { Ok(()) }
    }

    /// The latest report that has not been taken yet.
    pub fn take(&self) -> Option<(&'static str, f32)> {
        self.latest.lock().expect("nothing panics while holding it").take()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}
