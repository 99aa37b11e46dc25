//! `inspect`.

use super::context::Context;
use crate::cli::arguments::ProgramFlags;
use crate::cli::exit::Exit;
use crate::cli::layout::{counted, listed, marked};
use crate::cli::load;
use serde_json::{Value, json};
use subharness::{Approval, Card, Program, Result, harmless_line};

pub async fn inspect(context: &Context, flags: &ProgramFlags, with_source: bool) -> Result<Exit> {
    let Context { host, console } = context;
    let program = load::program(host, flags).await?;
    // Nothing runs, so any folder will do, and the default one is named as if it had been given.
    let job = flags.workspace.job().dir(flags.workspace.path());
    let card = host.card(&program, &job).await?;
    let approval = host.approval(&program, card.workspace.as_deref())?;
    let admission = host.check(&program);

    let inspection = Inspection { program, card, approval, is_admitted: admission.is_ok() };
    let report = inspection.to_json();
    let text = || inspection.to_text(with_source);
    let Err(refusal) = admission else { return Ok(console.report(&report, text)) };
    // Under `--json` there is one object, so the report goes inside the failure.
    if !console.json {
        console.report(&report, text);
    }
    Ok(console.fail_with(&refusal, report))
}

struct Inspection {
    program: Program,
    card: Card,
    approval: Option<Approval>,
    is_admitted: bool,
}

impl Inspection {
    fn to_json(&self) -> Value {
        let mut report = json!(self.card);
        report["can_use"] = self.card.can_use().into();
        report["imports"] = self.program.imports().into();
        report["manifest"] = json!(self.program.manifest());
        report["approval"] = json!(self.approval);
        report["admitted"] = self.is_admitted.into();
        report["script"] = match self.program.script() {
            Some(script) => json!({
                "language": script.language,
                "source": script.source,
                "main": self.program.is_main(),
                "siblings": self.program.siblings(),
            }),
            None => Value::Null,
        };
        report
    }

    /// The card, and more lines in its style.
    fn to_text(&self, with_source: bool) -> String {
        let manifest = self.program.manifest();
        let mut text = self.card.to_string();
        let mut add = |label: &str, value: &str| {
            text += &format!("  {label} · {}\n", harmless_line(value));
        };
        if let Some(function) = &manifest.invoke {
            add("invokes", function);
        }
        if let Some(schema) = &manifest.input {
            add("input", &schema.as_json().to_string());
        }
        if let Some(schema) = &manifest.output {
            add("output", &schema.as_json().to_string());
        }
        for guard in &manifest.guards {
            add("guard", &json!(guard).to_string());
        }
        if let Some(script) = self.program.script() {
            let lines = counted(script.source.lines().count(), "line");
            add("script", &format!("{}, {lines}, which --source shows", script.language.title()));
        } else {
            add("imports", &summarise_imports(self.program.imports()));
        }
        add("approval", &self.approval_status());
        if with_source && let Some(script) = self.program.script() {
            text += &marked(script.source);
            for sibling in self.program.siblings() {
                text += &format!(
                    "  file · {}\n{}",
                    harmless_line(&sibling.file),
                    marked(&sibling.source)
                );
            }
        }
        text
    }

    fn approval_status(&self) -> String {
        if self.card.ceiling.whitelist.is_empty() {
            return "none is needed".to_owned();
        }
        match &self.approval {
            Some(approval) => format!("given on {}", approval.approved),
            None => "not given".to_owned(),
        }
    }
}

/// WASI's many small interfaces are shown by package; `--json` has every name.
fn summarise_imports(imports: &[String]) -> String {
    let mut names = Vec::new();
    for import in imports {
        match import.split_once('/') {
            Some((package, _)) if package.starts_with("wasi:") => names.push(package),
            _ => names.push(import),
        }
    }
    names.sort_unstable();
    names.dedup();
    listed(&names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_wasi_imports_are_folded_into_their_package() {
        let imports = ["wasi:io/poll@0.2.0", "my:own/one", "wasi:io/error@0.2.0", "my:own/two"];

        let summary = summarise_imports(&imports.map(String::from));

        assert_eq!(summary, "my:own/one, my:own/two, wasi:io");
    }
}
