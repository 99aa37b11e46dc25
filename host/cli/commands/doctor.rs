//! `doctor`.

use super::context::Context;
use crate::cli::executor;
use crate::cli::exit::Exit;
use crate::cli::layout::Fields;
use subharness::Diagnosis;

const MODEL_HELP: &str = "\
To set up a model, name it and its server:
  SUBHARNESS_MODEL=qwen3 OPENAI_BASE_URL=http://localhost:11434/v1   (Ollama, llama.cpp, vLLM)
  SUBHARNESS_MODEL=NAME  OPENAI_API_KEY=…  or  ANTHROPIC_API_KEY=…
or put `model` and `openai_base_url` in the config file.";

const NO_SCRIPTS: &str = "cannot run scripts, so it computes little: no runtime is set up \
    (`subharness setup python`), or `script_tool` is off";

const PROTECT_HELP: &str = "off; we recommend `protect = true` in the config file, which keeps \
    programs from files that other tools run, such as .mcp.json";

const PROXY_MEANING: &str = "each request's host is still checked, and so is its address where \
    this machine can look that up; the proxy decides which address it then connects to";

pub async fn doctor(context: &Context, checks_model: bool) -> Exit {
    let mut diagnosis = context.host.doctor().await;
    if checks_model {
        let check = context.host.check_model(&executor::interactive()).await;
        if check.works {
            // The server has now said how things stand.
            diagnosis.model_warning = None;
        }
        diagnosis.model_check = Some(check);
    }
    let exit = context.console.report(&diagnosis, || describe(&diagnosis));
    if diagnosis.model_check.is_some_and(|check| !check.works) { Exit::Error } else { exit }
}

fn add_model(fields: &mut Fields, diagnosis: &Diagnosis) {
    fields.add("model", diagnosis.model.as_deref().unwrap_or("none: the long way has no worker"));
    let mut warnings = Vec::from_iter(&diagnosis.model_warning);
    if let Some(check) = &diagnosis.model_check {
        let verdict = if check.works { "works" } else { "does not work" };
        fields.add("tool call", format!("{verdict}: {}", check.what_happened));
        fields.add("", format!("{} tokens, {} ms", check.tokens, check.time_ms));
        warnings.extend(&check.warnings);
    }
    for warning in warnings {
        fields.add("warning", warning);
    }
    let titles: Vec<&str> = diagnosis.long_way_scripts.iter().map(|one| one.title()).collect();
    if titles.is_empty() {
        fields.add("long way", NO_SCRIPTS);
    } else {
        fields.add("long way", format!("can run scripts in {}", titles.join(" and ")));
    }
}

fn describe(diagnosis: &Diagnosis) -> String {
    let mut fields = Fields::default();
    let level = diagnosis.confinement;
    fields.add("confinement", format!("{level}: {}", level.meaning()));
    if let Some(why) = &diagnosis.confinement_limit {
        fields.add("", format!("no higher, since {why}"));
    }
    add_model(&mut fields, diagnosis);
    fields.add("protect", if diagnosis.protect { "on" } else { PROTECT_HELP });
    if let Some(proxy) = &diagnosis.proxy {
        fields.add("proxy", format!("{proxy}: {PROXY_MEANING}"));
    }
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
