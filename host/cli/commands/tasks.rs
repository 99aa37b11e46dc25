//! `tasks`, `cancel` and `replay`.

use super::context::Context;
use crate::cli::arguments::TaskFlags;
use crate::cli::exit::Exit;
use crate::cli::layout::{shortened, table};
use crate::cli::{executor, progress};
use serde::Serialize;
use std::path::Path;
use subharness::{Result, TaskFilter, TaskSummary, harmless_line};

/// How many tasks are listed without `--all`.
const NEWEST: usize = 20;

#[derive(Serialize)]
struct Listing {
    tasks: Vec<TaskSummary>,
    more: bool,
}

pub fn list(context: &Context, flags: &TaskFlags) -> Result<Exit> {
    let all = flags.all;
    let mut filter = TaskFilter::default();
    filter.program.clone_from(&flags.program);
    filter.fell_back = flags.fell_back;
    filter.state = flags.state;
    filter.since = flags.since;
    // One extra task is read, to learn whether there are more.
    let mut tasks = context.host.find_tasks(&filter, if all { usize::MAX } else { NEWEST + 1 })?;
    let more = !all && tasks.len() > NEWEST;
    if more {
        tasks.pop();
    }
    let listing = Listing { tasks, more };
    let when_empty =
        if filter == TaskFilter::default() { "there are no tasks yet" } else { "no task matches" };
    Ok(context.console.report(&listing, || task_table(&listing, when_empty)))
}

fn task_table(listing: &Listing, when_empty: &str) -> String {
    if listing.tasks.is_empty() {
        return when_empty.into();
    }
    let head = ["TASK", "PROGRAM", "CREATED", "STATE", "WHY"];
    let mut rows = vec![head.map(String::from).into()];
    for task in &listing.tasks {
        let way = if task.fell_back.is_some() { ", the long way" } else { "" };
        rows.push(vec![
            task.task.clone(),
            task.program.clone(),
            task.created.clone(),
            format!("{}{way}", task.state),
            shortened(task.why.as_ref().or(task.fell_back.as_ref()).map_or("", String::as_str)),
        ]);
    }
    let mut text = table(rows);
    if listing.more {
        text += "and older ones: add --all";
    }
    text
}

pub async fn cancel(context: &Context, task: &str) -> Result<Exit> {
    let summary = context.host.cancel(task).await?;
    Ok(context.console.report(&summary, || match &summary.why {
        Some(why) => format!("{} is {}: {}", summary.task, summary.state, harmless_line(why)),
        None => format!("{} is {}", summary.task, summary.state),
    }))
}

pub async fn replay(context: &Context, task: &str, program: Option<&str>) -> Result<Exit> {
    let other_version = match program {
        Some(name) => Some(context.host.load(name, Path::new("."))?),
        None => None,
    };
    let replay =
        context.host.replay(task, other_version.as_ref(), &executor::interactive()).await?;
    progress::clear();
    context.console.report(&replay, || match &replay.parted {
        None => "the replay did and gave the same as the task".into(),
        Some(place) => format!("the two part ways: {}", harmless_line(place)),
    });
    Ok(if replay.same { Exit::Done } else { Exit::Incomplete })
}
