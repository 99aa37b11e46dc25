//! A worker: it polls the shared task queue, and one of its own for the tasks that it has claimed.

use super::activities::Activities;
use super::connection::{connect, failed};
use super::intake::{Intake, WorkerTerms};
use super::questions::asking_through;
use super::workflow::Remote;
use crate::rules::error::{Error, Result};
use crate::store::keys::Key;
use crate::tasks::services::Services;
use std::sync::Arc;
use std::time::Duration;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio_util::sync::CancellationToken;

/// How long runs may go on once a worker is told to stop.
const GRACE: Duration = Duration::from_secs(30);

pub async fn work(
    services: &Arc<Services>,
    terms: WorkerTerms,
    stop: CancellationToken,
    ready: impl FnOnce(),
) -> Result<()> {
    if terms.job.queue.is_some() {
        let message = "a worker runs what it is sent, and its own job names another queue";
        return Err(Error::invalid(message).with_help("give it a job that is not remote"));
    }
    if terms.whitelist.reaches_files() {
        terms.job.workspace()?;
    }
    let Some(connected) = stop.run_until_cancelled(connect()).await else { return Ok(()) };
    let client = connected?;
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(failed)?;
    let key_id = Key::of(services.home())?.public().id();
    let intake = Arc::new(Intake {
        services: services.clone(),
        machine: gethostname::gethostname().to_string_lossy().into_owned(),
        own_queue: format!("{}@{}", terms.queue, &key_id[..16]),
        terms,
    });

    let options_for = |queue: &str| {
        let slots = |count: usize| FixedSizeSlotSupplier::new(count.max(1));
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(intake.terms.slots))
            .workflow_task_slot_supplier(slots(100))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1));
        WorkerOptions::new(queue)
            .tuner(tuner.build())
            .max_heartbeat_throttle_interval(Duration::from_secs(1))
            .graceful_shutdown_period(GRACE)
            .register_activities(Activities { intake: intake.clone(), asking_through })
    };
    let shared_options =
        options_for(&intake.terms.queue).register_workflow::<Remote>().map_err(failed)?.build();
    let own_options = options_for(&intake.own_queue).build();
    let mut shared = Worker::new(&runtime, client.clone(), shared_options).map_err(failed)?;
    let mut own = Worker::new(&runtime, client, own_options).map_err(failed)?;

    let stop_shared = shared.shutdown_handle();
    let stop_own = own.shutdown_handle();
    let stopping = async {
        stop.cancelled().await;
        stop_shared();
        stop_own();
        std::future::pending().await
    };
    let working = async {
        tokio::try_join!(shared.run(), own.run()).map_err(failed)?;
        Ok(())
    };
    ready();
    tokio::select! {
        never = stopping => never,
        ended = working => ended,
    }
}
