//! A server makes each run's folder during the run before.

use crate::rules::error::Result;
use crate::rules::json::Input;
use crate::rules::program::Program;
use crate::store::settings::Settings;
use crate::store::tasks::meta::Meta;
use crate::store::tasks::{NewTask, Task, Tasks};
use crate::system::disk::Lock;
use crate::system::threads::lock;
use std::slice;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

/// Pruning takes such a folder for abandoned after a day, and it must not be in use then.
const LONGEST_KEPT: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct NextTask {
    /// With when it was made.
    ready: Arc<Mutex<Option<(NewTask, SystemTime)>>>,
}

impl NextTask {
    /// Stores a task that is about to run. It comes back locked.
    pub fn create(
        &self,
        settings: &Settings,
        meta: &Meta,
        program: &Program,
        input: &Input,
    ) -> Result<(Task, Lock)> {
        let tasks = Tasks::of(&settings.home);
        let programs = slice::from_ref(program);
        let ready = lock(&self.ready).take();
        // Someone may have removed its folder, and then it is made afresh.
        let created = if let Some((new, made)) = ready
            && made.elapsed().is_ok_and(|age| age < LONGEST_KEPT)
            && let Ok(created) = tasks.create_from(new, meta, programs, input)
        {
            created
        } else {
            tasks.create(meta, programs, input)?
        };
        if settings.makes_tasks_ahead {
            let ready = self.ready.clone();
            tokio::task::spawn_blocking(move || {
                if let Some(new) = tasks.make_ahead() {
                    let _unused = lock(&ready).replace((new, SystemTime::now()));
                }
            });
        }
        Ok(created)
    }
}
