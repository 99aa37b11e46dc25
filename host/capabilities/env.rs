//! `env:NAME`: the variables that a whitelist names.

use super::bounds::at_most;
use super::web::placeholder_for;
use crate::gate::fault::Fault;
use crate::gate::journaled::Observed;
use crate::gate::{Gate, Permit, out_of_reach};
use crate::rules::call::Call;
use crate::rules::entry::{Entry, MODEL_KEYS, MODEL_TOKEN};
use crate::store::settings::Settings;
use std::sync::Arc;

const LONGEST_NAME: usize = 256;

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
            if self.is_the_models(name) {
                // The denial is listed, and the guest goes on without the variable.
                out_of_reach::deny_model_key(gate, name);
            } else if let Some(value) = self.pass(gate, name).await? {
                variables.push((name.clone(), value));
            }
        }
        Ok(variables)
    }

    /// The same, and for each secret the text that stands for it in a request.
    pub async fn with_placeholders(&self, gate: &Gate) -> Result<Vec<(String, String)>, Fault> {
        let mut variables = self.all(gate).await?;
        for (name, _) in gate.whitelist().secrets() {
            if !variables.iter().any(|(other, _)| other == name) {
                variables.push((name.to_owned(), placeholder_for(name)));
            }
        }
        Ok(variables)
    }

    /// One variable, by a name of the guest's own.
    pub async fn get(&self, gate: &Gate, name: &str) -> Result<Option<String>, Fault> {
        if gate.whitelist().secrets().any(|(secret, _)| secret == name) {
            return Ok(Some(placeholder_for(name)));
        }
        if self.is_the_models(name) {
            return Err(out_of_reach::deny_model_key(gate, name));
        }
        at_most("the variable's name", name, LONGEST_NAME)?;
        match format!("env:{name}").parse() {
            Ok(Entry::Env(plain)) if plain == name => self.pass(gate, name).await,
            _ => Ok(None),
        }
    }

    /// A setting, whose key may be spelled as `log-level` for the variable `LOG_LEVEL`. One that the
    /// whitelist lacks is listed as denied, and is absent, so that a component's default applies.
    pub async fn setting(&self, gate: &Gate, key: &str) -> Result<Option<String>, Fault> {
        at_most("the key", key, LONGEST_NAME)?;
        let whitelist = gate.whitelist();
        let is_named = whitelist.covers(&Entry::Env(key.to_owned()))
            || whitelist.secrets().any(|(secret, _)| secret == key);
        let mut name = key.to_owned();
        if !is_named {
            name = key.to_ascii_uppercase().replace(['-', '.'], "_");
        }
        match self.get(gate, &name).await {
            Err(Fault::Denied(_)) => Ok(None),
            answer => answer,
        }
    }

    fn is_the_models(&self, name: &str) -> bool {
        let uses_token = self.settings.model.as_ref().is_some_and(|model| model.token.is_some());
        MODEL_KEYS.contains(&name) || (name == MODEL_TOKEN && uses_token)
    }

    async fn pass(&self, gate: &Gate, name: &str) -> Result<Option<String>, Fault> {
        let effect = |permit| async move {
            let value = self.read(&permit, name);
            let digest = value.map(|value| gate.digest(&[value.as_bytes()]));
            Ok(Observed { value, digest })
        };
        let read = gate.pass(Call::Env { name: name.to_owned() }, effect).await?;
        Ok(read.value.map(str::to_owned))
    }

    fn read(&self, _: &Permit, name: &str) -> Option<&str> {
        self.settings.variables.get(name).map(String::as_str)
    }
}
