//! Attaching any stored task, a program's or a flow's.

use super::executor::Executor;
use super::flow;
use super::resume::{Taken, resume_program, take};
use super::services::Services;
use crate::rules::error::Result;
use crate::rules::outcome::Outcome;
use crate::store::tasks::Task;
use crate::store::tasks::meta::TaskKind;
use std::sync::Arc;

pub async fn attach(services: &Arc<Services>, task: &Task, executor: &Executor) -> Result<Outcome> {
    let (meta, _lock) = match take(services, task, None, executor).await? {
        Taken::Ended(outcome) => return Ok(*outcome),
        Taken::Unfinished { meta, _lock } => (meta, _lock),
    };
    services.prune_tasks();
    match meta.kind() {
        TaskKind::Program => resume_program(services, task, &meta, None, executor).await,
        TaskKind::Flow(plan) => Box::pin(flow::resume(services, task, &meta, plan, executor)).await,
    }
}
