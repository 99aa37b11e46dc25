//! Compiling a lock's packages, in the sandbox. No script gets to write what another will import.

use crate::builders::packages::{has_bytecode, keep_bytecode};
use crate::rules::ceiling::Whitelist;
use crate::rules::error::Result;
use crate::rules::event::Event;
use crate::rules::json::Input;
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::Stop;
use crate::rules::program::Program;
use crate::store::locks::packages_folder;
use crate::store::meta::Meta;
use crate::system::threads::off_thread;
use crate::tasks::assignment::Assignment;
use crate::tasks::executor::Executor;
use crate::tasks::live;
use crate::tasks::services::Services;
use crate::wasm::admission::Admitted;
use std::sync::Arc;

const COMPILER: &[u8] = include_bytes!("compile.py");

pub async fn compile_once(
    services: &Arc<Services>,
    script: &Admitted,
    executor: &Executor,
) -> Result<()> {
    let home = services.home();
    let Some(lock) = script.program().lock() else { return Ok(()) };
    if has_bytecode(home, lock) {
        return Ok(());
    }
    executor.tell(Event::Compiling("its packages"));
    let limits = Limits::default()
        .with(Limit::Time, 300_000)
        .with(Limit::Memory, 1 << 30)
        .with(Limit::Output, 64 << 20);
    let compiler = Program::from_bytes("compile.py", COMPILER)?;
    let compiler = compiler.with_ceiling(&Whitelist::default(), &limits)?;
    let assignment = Assignment {
        services,
        executor: &Executor::new().cancel_on(executor.cancel.clone()),
        task: None,
        meta: &Meta::for_the_hosts_own(&compiler),
        admitted: &script.for_script(&compiler).with_packages(&packages_folder(home, lock))?,
        input: &Input::default(),
        parent: None,
    };
    let outcome = Box::pin(live::start(&assignment)).await?;
    if outcome.stop == Stop::Cancelled {
        return Ok(());
    }
    // Without bytecode the packages still work, so a compile that did not end is not tried again.
    let archive = if outcome.is_done() { outcome.printed_bytes() } else { None };
    let home = home.clone();
    let lock = lock.clone();
    off_thread(move || keep_bytecode(&home, &lock, archive)).await
}
