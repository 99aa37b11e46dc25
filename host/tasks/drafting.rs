//! The draft of an atomic run or a preview, a program's or a flow's, from its start to its ending.

use super::apply::Applying;
use super::assignment::Parent;
use crate::capabilities::files::drafts::{Draft, Drafted, KEPT_DRAFT, Mark, Overlay, diff};
use crate::capabilities::files::workspace::{Store, Workspace, with_link_targets};
use crate::rules::error::{Error, Result};
use crate::rules::landing::Landing;
use crate::rules::net_change::changed_files;
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::store::settings::Settings;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::system::disk::Durability;
use crate::system::threads::off_thread;
use std::sync::Arc;

pub struct Drafting<'a> {
    pub draft: Arc<Draft>,
    /// Where this task's own part of it begins.
    start: Mark,
    task: Option<&'a Task>,
    meta: &'a Meta,
}

impl<'a> Drafting<'a> {
    /// `None` for a task whose changes land as they are made.
    pub fn open(
        task: Option<&'a Task>,
        meta: &'a Meta,
        workspace: Option<&Workspace>,
        parent: Option<&Parent>,
    ) -> Result<Option<Self>> {
        if meta.landing.is_direct() {
            return Ok(None);
        }
        let draft = if meta.relations.shares_draft {
            parent.and_then(|parent| parent.draft.clone()).ok_or_else(|| {
                let owner = meta.relations.parent.as_deref().unwrap_or_default();
                Error::invalid(format!("this task works in the draft of task {owner}"))
                    .with_help(format!("subharness attach {owner}"))
            })?
        } else {
            let files = workspace.map(|workspace| Overlay::new(workspace.real.clone()));
            Draft::new(files, Arc::new(Store::new(task.map(Task::folder))))
        };
        Ok(Some(Self { start: draft.mark(), draft, task, meta }))
    }

    /// Drops what this task has added.
    pub fn put_back(&self) -> Result<(), Halt> {
        self.draft.go_back_to(self.start)
    }

    /// Lands the draft, keeps it or drops it, and says in the outcome which. `is_atomic` is whether
    /// the program itself asks for all or nothing.
    pub async fn end(&self, settings: &Arc<Settings>, is_atomic: bool, outcome: &mut Outcome) {
        outcome.applied = Some(false);
        if let Err(halt) = self.try_to_end(settings, is_atomic, outcome).await {
            outcome.end_with(halt);
        }
    }

    async fn try_to_end(
        &self,
        settings: &Arc<Settings>,
        is_atomic: bool,
        outcome: &mut Outcome,
    ) -> Result<(), Halt> {
        let Self { draft, meta, .. } = self;
        let is_own = !meta.relations.shares_draft;
        let is_all_or_nothing = is_atomic || (is_own && meta.landing == Landing::Atomic);
        if (is_all_or_nothing && !outcome.is_done()) || outcome.stop == Stop::NeedsLook {
            draft.go_back_to(self.start)?;
        }
        let drafted = draft.since(self.start);
        outcome.files = changed_files(&drafted.edits);
        outcome.sensitive.clear();
        outcome.call_out(&with_link_targets(settings.sensitive(), meta.workspace.as_deref()));
        if !is_own {
            let Some(task) = self.task else { return Ok(()) };
            return draft.save_part(&task.id, self.start).map_err(Halt::Broken);
        }
        if meta.landing == Landing::Preview {
            return self.keep_for_a_person(settings, drafted, outcome).await;
        }
        if outcome.is_done() {
            let landed = self.land(settings, drafted, outcome).await;
            // Whatever looks at the files from here on is to see the real ones.
            draft.go_back_to(self.start)?;
            landed?;
            outcome.applied = Some(true);
        }
        Ok(())
    }

    async fn keep_for_a_person(
        &self,
        settings: &Settings,
        drafted: Drafted,
        outcome: &mut Outcome,
    ) -> Result<(), Halt> {
        if self.task.is_some() {
            drafted
                .save(&self.draft.store, KEPT_DRAFT, Durability::Unsynced)
                .map_err(Halt::Broken)?;
        }
        let files = self.draft.start().zip(self.draft.files());
        let sensitive = with_link_targets(settings.sensitive(), self.meta.workspace.as_deref());
        let describe = move || {
            let mut text = String::new();
            if let Some((before, after)) = files {
                text = diff(&before, &after, &drafted.edits, &sensitive);
            }
            text + &drafted.describe_notes()
        };
        outcome.diff = Some(off_thread(describe).await);
        Ok(())
    }

    async fn land(
        &self,
        settings: &Arc<Settings>,
        drafted: Drafted,
        outcome: &Outcome,
    ) -> Result<(), Halt> {
        if drafted.is_empty() {
            return Ok(());
        }
        let store = self.draft.store.clone();
        drafted.save(&store, KEPT_DRAFT, Durability::Unsynced).map_err(Halt::Broken)?;
        let applying = Applying {
            workspace: self.meta.workspace.clone(),
            folder: store.folder().map_err(Halt::Broken)?.into(),
            task: self.task.map(|task| task.id.clone()),
            force: false,
            outcome: outcome.clone(),
        };
        let settings = settings.clone();
        off_thread(move || match applying.land(&settings.home, &store, &drafted) {
            Err(Halt::Conflict(why)) if applying.task.is_none() => {
                store.outlive_the_run();
                let draft = store.path(KEPT_DRAFT);
                Err(Halt::Conflict(format!(
                    "{why}; {} says where the run's own versions are",
                    draft.display()
                )))
            }
            landed => landed.map(drop),
        })
        .await
    }
}
