//! `inspect`, `pack` and `doctor`.

use super::{Context, write_file};
use crate::cli::arguments::Named;
use crate::cli::console::{Exit, counted, listed, table};
use serde_json::json;
use std::path::Path;
use subharness::{Program, Result, harmless_line};

const MODEL_HELP: &str = "\
To set up a model, name it and its server:
  SUBHARNESS_MODEL=qwen3 OPENAI_BASE_URL=http://localhost:11434/v1   (Ollama, llama.cpp, vLLM)
  SUBHARNESS_MODEL=NAME  OPENAI_API_KEY=…  or  ANTHROPIC_API_KEY=…
or put `model` and `openai_base_url` in the config file.";

impl Context {
    pub(super) async fn inspect(&self, named: &Named, with_source: bool) -> Result<Exit> {
        let program = self.load(named).await?;
        // Nothing runs, so any folder will do.
        let card = self.host.card(&program, &named.folder.job().dir(named.folder.path())).await?;
        let approval = self.host.approval(&program, card.workspace.as_deref())?;
        let (manifest, admitted) = (program.manifest(), self.host.check(&program));

        let mut report = json!(card);
        report["can_use"] = card.can_use().into();
        report["imports"] = program.imports().into();
        report["manifest"] = json!(manifest);
        report["approval"] = json!(approval);
        report["admitted"] = admitted.is_ok().into();
        report["script"] = json!(
            program
                .script()
                .map(|script| json!({ "language": script.language, "source": script.source }))
        );

        let schemas = [("input", &manifest.input), ("output", &manifest.output)];
        let schemas = schemas
            .iter()
            .filter_map(|(label, schema)| Some((*label, schema.as_ref()?.as_json().to_string())));
        let guards = manifest.guards.iter().map(|guard| ("guard", json!(guard).to_string()));
        let standing = match &approval {
            _ if card.ceiling.whitelist.is_empty() => "none is needed".to_owned(),
            Some(approval) => format!("given on {}", approval.approved),
            None => "not given".to_owned(),
        };
        let code = match program.script() {
            Some(script) => (
                "script",
                format!(
                    "{}, {}, which --source shows",
                    script.language.title(),
                    counted(script.source.lines().count(), "line")
                ),
            ),
            None => ("imports", imports(&program)),
        };
        let source = program
            .script()
            .filter(|_| with_source)
            .map(|script| crate::cli::console::marked(script.source));
        let function = manifest.invoke.iter().map(|function| ("invokes", function.clone()));
        let lines = function.chain(schemas).chain(guards).chain([code, ("approval", standing)]);
        let lines = lines.map(|(label, text)| format!("  {label} · {}\n", harmless_line(&text)));
        let text = card.to_string() + &lines.collect::<String>() + &source.unwrap_or_default();

        if admitted.is_ok() || !self.console.json {
            self.console.report(&report, || text);
        }
        Ok(admitted
            .map_or_else(|refusal| self.console.fail_with(&refusal, report), |()| Exit::Done))
    }

    pub(super) async fn pack(
        &self,
        component: &Path,
        manifest: &Path,
        output: &Path,
    ) -> Result<Exit> {
        let program = Program::read(component)?.with_manifest_file(manifest)?;
        self.write_program(&self.with_function(program, None).await?, output)
    }

    pub(super) fn write_program(&self, program: &Program, output: &Path) -> Result<Exit> {
        self.host.check(program)?;
        write_file(output, program.bytes())?;
        let report = json!({ "name": program.name(), "file": output.to_string_lossy(), "digest": program.digest() });
        Ok(self.console.report(&report, || format!("{} ({})", output.display(), program.digest())))
    }

    pub(super) async fn doctor(&self) -> Exit {
        let found = self.host.doctor().await;
        self.console.report(&found, || {
            let level = format!("{}: {}", found.confinement, found.confinement.meaning());
            let mut rows = vec![("confinement", level)];
            rows.extend(
                found.confinement_limit.clone().map(|why| ("", format!("no higher, since {why}"))),
            );
            rows.push((
                "model",
                found.model.clone().unwrap_or("none: the long way has no worker".into()),
            ));
            rows.push(("config", found.config.display().to_string()));
            rows.push(("data", found.data.display().to_string()));
            rows.extend(found.toolchains.iter().map(|tool| {
                (
                    tool.name,
                    tool.found.clone().unwrap_or_else(|| format!("not found ({})", tool.hint)),
                )
            }));
            let rows = table(rows.into_iter().map(|(label, text)| vec![label.to_owned(), text]));
            if found.model.is_none() { format!("{rows}\n{MODEL_HELP}") } else { rows }
        })
    }
}

/// WASI's many small interfaces are shown by package; `--json` has every name.
fn imports(program: &Program) -> String {
    let names = program.imports().iter().map(|import| match import.starts_with("wasi:") {
        true => import.split('/').next().unwrap_or(import),
        false => import,
    });
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    listed(&names)
}
