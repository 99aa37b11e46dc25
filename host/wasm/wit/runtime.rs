//! `subharness:host/runtime`.

use crate::rules::entry::Entry;
use crate::wasm::bindings::runtime;
use crate::wasm::guest::Guest;
use wasmtime::{Result, bail};

impl runtime::Host for Guest {
    async fn describe(&mut self) -> Result<runtime::Setting> {
        let Some(script) = &self.script else { bail!("there is no script") };
        let mut siblings = Vec::new();
        for sibling in script.program.siblings() {
            siblings.push(runtime::Sibling {
                module: sibling.module.clone(),
                file: sibling.file.clone(),
                source: sibling.source.clone(),
            });
        }
        Ok(runtime::Setting {
            is_main: script.program.is_main(),
            workspace: script.place.workspace.clone(),
            folder: script.place.folder.clone(),
            siblings,
            has_packages: script.program.lock().is_some(),
            has_shell: self.gate.whitelist().covers(&Entry::Shell),
            tells_of_variables: script.program.is_main() || script.is_preview,
        })
    }

    async fn set_status(&mut self, status: u8) -> Result<()> {
        self.exit_status = Some(status);
        Ok(())
    }
}
