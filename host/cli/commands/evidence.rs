//! `evidence`.

use super::context::Context;
use crate::cli::arguments::EvidenceFlags;
use crate::cli::exit::Exit;
use crate::cli::input;
use crate::cli::layout::{Fields, counted, listed, shortened, table};
use serde_json::json;
use subharness::{CaseDetails, Evidence, KeptCase, Label, Limit, Result};

pub fn evidence(context: &Context, flags: &EvidenceFlags) -> Result<Exit> {
    let Context { host, console } = context;
    let name = &flags.name;
    let evidence = if let Some(case) = &flags.case {
        let Some(output) = &flags.expect else {
            let details = host.kept_case(name, case)?;
            return Ok(console.report(&details, || describe_case(name, &details)));
        };
        host.correct_case(name, case, input::from_flag(Some(output))?.value())?
    } else if flags.clear || flags.drop.is_some() {
        host.drop_cases(name, flags.drop.as_deref())?
    } else if flags.on || flags.off {
        host.keep_evidence(name, flags.on)?
    } else {
        host.evidence(name)?
    };
    let is_on = !evidence.is_off && host.settings().evidence;
    let report = json!({
        "name": name.to_lowercase(),
        "on": is_on,
        "size": evidence.size(),
        "cases": evidence.cases,
        "not_kept": evidence.not_kept,
    });
    Ok(console.report(&report, || describe(name, &evidence, is_on)))
}

fn label_of(case: &KeptCase) -> &'static str {
    match case.labelled_by {
        Some(Label::Model) => "model-labelled",
        Some(Label::Person) => "yours",
        Some(_) => "the program's",
        None => "none",
    }
}

fn describe(name: &str, evidence: &Evidence, is_on: bool) -> String {
    let head = ["CASE", "KEPT", "RESULT", "EXPECTS", "CLOSER LOOK"];
    let mut rows = vec![head.map(String::from).into()];
    for case in &evidence.cases {
        rows.push(vec![
            case.case.clone(),
            case.kept.clone(),
            label_of(case).into(),
            case.expects.clone().unwrap_or_default(),
            shortened(case.closer_look.as_deref().unwrap_or_default()),
        ]);
    }
    let mut text = if evidence.cases.is_empty() { String::new() } else { table(rows) };
    text += &format!(
        "{} in {} KiB, of at most {}\n",
        counted(evidence.cases.len(), "case"),
        evidence.size() >> 10,
        Limit::Memory.show(Evidence::LARGEST)
    );
    if let Some(why) = &evidence.not_kept {
        let mut fields = Fields::default();
        fields.add("not kept:", why);
        text += &fields.into_table();
    }
    if evidence.is_off {
        text += &format!("no further run is kept, until `subharness evidence {name} --on`\n");
    } else if !is_on {
        text += "no further run is kept, since the setting `evidence` is false\n";
    }
    text
}

fn describe_case(name: &str, details: &CaseDetails) -> String {
    let case = &details.kept.case;
    let mut fields = Fields::default();
    fields.add("case", case);
    fields.add("kept", &details.kept.kept);
    fields.add("program", format!("{name} {}", details.kept.digest));
    if let Some(cause) = &details.kept.closer_look {
        fields.add("closer look", cause);
    }
    fields.add("input", shortened(&details.input.to_string()));
    if !details.arguments.is_empty() {
        fields.add("arguments", shortened(&json!(details.arguments).to_string()));
    }
    fields.add("files", shortened(&listed(&details.files)));
    fields.add("replies", shortened(&listed(&details.calls)));
    fields.add("result", label_of(&details.kept));
    if let Some(output) = &details.output {
        fields.add("expects", output);
    }
    match &details.changes {
        Some(changes) => fields.add("changes", shortened(&listed(changes))),
        None => fields.add("changes", "not known"),
    }
    format!(
        "{}to correct it: subharness evidence {name} --case {case} --expect JSON\n\
         to drop it: subharness evidence {name} --drop {case}",
        fields.into_table()
    )
}
