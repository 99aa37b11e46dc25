//! `doctor`.

use super::context::Context;
use crate::cli::exit::Exit;
use crate::cli::layout::Fields;
use subharness::Diagnosis;

const MODEL_HELP: &str = "\
To set up a model, name it and its server:
  SUBHARNESS_MODEL=qwen3 OPENAI_BASE_URL=http://localhost:11434/v1   (Ollama, llama.cpp, vLLM)
  SUBHARNESS_MODEL=NAME  OPENAI_API_KEY=…  or  ANTHROPIC_API_KEY=…
or put `model` and `openai_base_url` in the config file.";

const PROTECT_HELP: &str = "off; we recommend `protect = true` in the config file, which keeps \
    programs from files that other tools run, such as .mcp.json";

pub async fn doctor(context: &Context) -> Exit {
    let diagnosis = context.host.doctor().await;
    context.console.report(&diagnosis, || describe(&diagnosis))
}

fn describe(diagnosis: &Diagnosis) -> String {
    let mut fields = Fields::default();
    let level = diagnosis.confinement;
    fields.add("confinement", format!("{level}: {}", level.meaning()));
    if let Some(why) = &diagnosis.confinement_limit {
        fields.add("", format!("no higher, since {why}"));
    }
    fields.add("model", diagnosis.model.as_deref().unwrap_or("none: the long way has no worker"));
    fields.add("protect", if diagnosis.protect { "on" } else { PROTECT_HELP });
    fields.add("config", diagnosis.config.display());
    fields.add("data", diagnosis.data.display());
    for toolchain in &diagnosis.toolchains {
        match &toolchain.found {
            Some(found) => fields.add(toolchain.name, found),
            None => fields.add(toolchain.name, format!("not found ({})", toolchain.hint)),
        }
    }
    let mut table = fields.into_table();
    if let Some(profile) = &diagnosis.apparmor_profile {
        table += &format!(
            "\nThe full level, which `bash:web` needs, takes user namespaces. \
             On Ubuntu 24.04 this AppArmor profile allows them:\n\n\
             sudo tee /etc/apparmor.d/subharness <<'END'\n{profile}END\n\
             sudo apparmor_parser -r /etc/apparmor.d/subharness\n"
        );
    }
    if diagnosis.model.is_none() { format!("{table}\n{MODEL_HELP}") } else { table }
}
