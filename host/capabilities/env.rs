//! `env:NAME`: the variables that a whitelist names.

use crate::gate::fault::Fault;
use crate::gate::journaled::Observed;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::store::settings::Settings;
use std::sync::Arc;

pub struct Env {
    settings: Arc<Settings>,
}

impl Env {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings }
    }

    /// The whitelist's variables that are set. Reading each one is a call.
    pub async fn all(&self, gate: &Gate) -> Result<Vec<(String, String)>, Fault> {
        let mut variables = Vec::new();
        for entry in gate.whitelist().entries() {
            let Entry::Env(name) = entry else { continue };
            let effect = |permit| async move {
                let value = self.read(&permit, name);
                let digest = value.map(|value| gate.digest(&[value.as_bytes()]));
                Ok(Observed { value, digest })
            };
            if let Some(value) = gate.pass(Call::Env { name: name.clone() }, effect).await?.value {
                variables.push((name.clone(), value.to_owned()));
            }
        }
        Ok(variables)
    }

    fn read(&self, _: &Permit, name: &str) -> Option<&str> {
        self.settings.variables.get(name).map(String::as_str)
    }
}
