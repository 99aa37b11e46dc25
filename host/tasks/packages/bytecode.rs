//! Compiling a lock's packages, in the sandbox. No script gets to write what another will import.

use crate::builders::packages::{is_compiled, keep_compiled};
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::event::Event;
use crate::rules::json::Input;
use crate::rules::language::Language;
use crate::rules::limits::{Limit, Limits};
use crate::rules::mode::Mode;
use crate::rules::outcome::Stop;
use crate::rules::program::Program;
use crate::rules::requirement::Requirement;
use crate::store::locks::packages_folder;
use crate::store::tasks::meta::Meta;
use crate::system::threads::off_thread;
use crate::tasks::assignment::Assignment;
use crate::tasks::executor::Executor;
use crate::tasks::live;
use crate::tasks::services::Services;
use crate::wasm::admission::Admitted;
use std::sync::Arc;

const FOR_PYTHON: &[u8] = include_bytes!("compile.py");
const FOR_JAVASCRIPT: &[u8] = include_bytes!("compile.mjs");

pub async fn compile_once(
    services: &Arc<Services>,
    script: &Admitted,
    unconfined: bool,
    executor: &Executor,
) -> Result<()> {
    let home = services.home();
    let Some(lock) = script.program().lock() else { return Ok(()) };
    if is_compiled(home, lock) {
        return Ok(());
    }
    executor.tell(Event::Compiling("its packages"));
    let limits = Limits::default()
        .with(Limit::Time, 300_000)
        .with(Limit::Memory, 1 << 30)
        .with(Limit::Output, 64 << 20);
    let compiler = match lock.language() {
        Language::Python => Program::from_bytes("compile.py", FOR_PYTHON)?,
        _ => Program::from_bytes("compile.mjs", FOR_JAVASCRIPT)?,
    };
    let declared: Vec<String> = lock.wanted.requirements.iter().map(Requirement::name).collect();
    let mut compiler = compiler.with_ceiling(&Whitelist::default(), &limits)?;
    let mut meta = Meta::for_the_hosts_own(&compiler);
    // The machine's own Python has bytecode of its own. It gets an empty folder for its workspace.
    let empty = TemporaryFolder::new().map_err(Error::io("write in", &std::env::temp_dir()))?;
    if lock.wanted.native {
        compiler = compiler.with_ceiling(&vec![Entry::Shell].into(), &limits)?.as_native()?;
        meta =
            Meta { workspace: Some(empty.path().into()), mode: Mode::Always, unconfined, ..meta };
    }
    let assignment = Assignment {
        services,
        executor: &Executor::new().cancel_on(executor.cancel.clone()),
        task: None,
        meta: &meta,
        admitted: &script.for_program(&compiler).with_packages(&packages_folder(home, lock))?,
        input: &Input::parse("the packages", serde_json::json!(declared).to_string())?,
        parent: None,
    };
    let outcome = Box::pin(live::start(&assignment)).await?;
    if outcome.stop == Stop::Cancelled {
        return Ok(());
    }
    // Without bytecode the packages still work, so a compile that did not end is not tried again.
    let compiled = if outcome.is_done() { outcome.printed_bytes() } else { None };
    let home = home.clone();
    let lock = lock.clone();
    off_thread(move || keep_compiled(&home, &lock, compiled)).await
}
