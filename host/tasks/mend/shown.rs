//! All that a mender gets to see of the evidence. Nothing of a case that is not shown passes here
//! but whether a candidate failed it.

use super::exhibit::{Demand, Exhibit, Sight};
use super::judge::{Judge, Judgement};
use crate::capabilities::files::drafts::Overlay;
use crate::gate::record::Recorded;
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::found_files::Found;
use crate::rules::path::WorkPath;
use crate::rules::repair::{CaseReport, Finding, Objection};
use crate::rules::text::{decode, shorten, shorten_middle};
use crate::store::evidence::{Evidence, Left};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::path::Path;

/// How much of a file, an input or a reply comes unasked.
const EXCERPT: usize = 400;
const LINES_OF_EXCERPT: usize = 8;
const PAGE: usize = 8000;
const MOST_EXCERPTS: usize = 3;
const MOST_NAMES: usize = 12;
const LONGEST_LOG: usize = 1200;
const MOST_FAULTS_TOLD: usize = 3;

/// The cases that are shown, by their numbers from 1: those to mend first.
pub fn exhibits(judge: &Judge) -> Vec<&Exhibit> {
    let mut shown = Vec::from_iter(judge.exhibits.iter().filter(|one| one.sight == Sight::Shown));
    shown.sort_by_key(|exhibit| exhibit.demand == Demand::Keep);
    shown
}

/// What the mender's `input` is.
pub fn brief(judge: &Judge) -> Result<Value> {
    let mut cases = Vec::new();
    for exhibit in exhibits(judge) {
        cases.push(describe(judge, exhibit)?);
    }
    let saved = &judge.saved;
    Ok(json!({
        "language": saved.language().title(),
        "has_code": !saved.has_no_code(),
        "whitelist": saved.ceiling().whitelist,
        "packages": saved.locked_packages(),
        "output_schema": saved.manifest().output,
        "cases": cases,
    }))
}

fn as_text(bytes: &[u8], from: usize, most: usize) -> String {
    let Ok(text) = decode("", bytes) else {
        return format!(
            "[not text; it begins with the bytes {}]",
            hex::encode(&bytes[..bytes.len().min(16)])
        );
    };
    let mut notice = "";
    if str::from_utf8(bytes).is_err() {
        notice = "[UTF-16 text]\n";
    } else if text.len() < bytes.len() {
        notice = "[UTF-8 with a byte order mark]\n";
    }
    format!("{notice}{}", shorten(&text[text.floor_char_boundary(from)..], most))
}

fn excerpt(bytes: &[u8]) -> String {
    let start = as_text(bytes, 0, EXCERPT);
    match start.match_indices('\n').nth(LINES_OF_EXCERPT - 1) {
        Some((end, _)) if end + 1 < start.len() => format!("{}\n…", &start[..end]),
        _ => start,
    }
}

/// The file's bytes, if the case has them and the version in use may read them.
fn content(judge: &Judge, exhibit: &Exhibit, files: &Overlay, path: &WorkPath) -> Result<Vec<u8>> {
    let is_kept =
        matches!(exhibit.stage.case.files.0.get(path), Some(Found::File { content: Some(_), .. }));
    let whitelist = &judge.saved.ceiling().whitelist;
    if !is_kept || !whitelist.covers(&Entry::Read(path.clone())) {
        return Err(Error::invalid(format!("the case has no file {path} that can be read")));
    }
    let name = Path::new(path.as_str());
    let file = files.open(path).map_err(Error::io("read", name))?;
    file.read_at(0, Evidence::LARGEST_CASE).map_err(Error::io("read", name))
}

fn describe(judge: &Judge, exhibit: &Exhibit) -> Result<Value> {
    let case = &exhibit.stage.case;
    let on_stage = exhibit.stage.files(judge.services.home())?;
    let mut files = Vec::new();
    for (path, _, size) in case.files.contents() {
        let Ok(bytes) = content(judge, exhibit, &on_stage, path) else { continue };
        let start = (files.len() < MOST_EXCERPTS).then(|| excerpt(&bytes));
        files.push(json!({ "path": path, "size": size, "start": start }));
        if files.len() == MOST_NAMES {
            break;
        }
    }
    let mut changes = Vec::new();
    for (path, left) in exhibit.expected_changes().into_iter().take(MOST_EXCERPTS) {
        let start = match left {
            Left::File { content, .. } => excerpt(&exhibit.expected.contents[content]),
            Left::Link { target } => format!("[a link to {target}]"),
            Left::Nothing => "[it is removed]".into(),
            Left::Secret => "[not shown]".into(),
        };
        changes.push(json!({ "path": path, "start": start }));
    }
    let mut replies = Vec::new();
    for exchange in case.exchanges.iter().take(MOST_EXCERPTS) {
        let call = shorten(&exchange.call.to_string(), EXCERPT).into_owned();
        let start = excerpt(&reply_of(&exchange.call, &exchange.result));
        replies.push(json!({ "call": call, "start": start }));
    }
    let mut described = json!({
        "input": shorten(&case.input, PAGE),
        "arguments": case.meta.arguments,
        "stdin": exhibit.stage.input.stdin().map(|bytes| excerpt(bytes)),
        "files": files,
        "file_count": case.files.contents().len(),
        "replies": replies,
        "expected_output": case.output.as_ref().map(|output| shorten(output, 2 * EXCERPT)),
        "expected_changes": changes,
    });
    if let Demand::Mend { why, log, .. } = &exhibit.demand {
        described["stops_with"] = json!(why);
        described["log"] = json!(shorten_middle(log, LONGEST_LOG));
        described["long_way_script"] = json!(case.long_way_script);
    }
    Ok(described)
}

fn reply_of(call: &Call, result: &Recorded) -> Vec<u8> {
    if let (Call::Web { .. }, Recorded::Ok(response)) = (call, result)
        && let Ok(body) = BASE64_STANDARD.decode(response["body"].as_str().unwrap_or_default())
    {
        return body;
    }
    json!(result).to_string().into()
}

/// A page of a file, of `stdin`, or of the reply to a URL. For a folder, the names in it.
pub fn read(judge: &Judge, number: usize, what: &str, from: usize) -> Result<String> {
    let shown = exhibits(judge);
    let Some(exhibit) = shown.get(number.wrapping_sub(1)) else {
        return Err(Error::invalid(format!("the cases are numbered 1 to {}", shown.len())));
    };
    let case = &exhibit.stage.case;
    if what == "stdin"
        && let Some(stdin) = exhibit.stage.input.stdin()
    {
        return Ok(as_text(stdin, from, PAGE));
    }
    for exchange in &case.exchanges {
        if matches!(&exchange.call, Call::Web { url, .. } if url.as_str() == what) {
            return Ok(as_text(&reply_of(&exchange.call, &exchange.result), from, PAGE));
        }
    }
    let path: WorkPath = what.parse().map_err(Error::invalid)?;
    if let Some(Found::Folder { .. }) = case.files.0.get(&path) {
        let mut names = String::new();
        for (inner, found) in &case.files.0 {
            let is_shown = *found != Found::Absent && judge.saved.ceiling().whitelist.shows(inner);
            if is_shown && inner.is_within(&path) {
                names += &format!("{inner}\n");
            }
        }
        return Ok(as_text(names.as_bytes(), from, PAGE));
    }
    let files = exhibit.stage.files(judge.services.home())?;
    Ok(as_text(&content(judge, exhibit, &files, &path)?, from, PAGE))
}

fn is_a_fault(report: &CaseReport) -> bool {
    matches!(report.finding, Finding::Wrong | Finding::StillOpen | Finding::Indeterminate)
}

/// What the model is told of a candidate that is not accepted.
pub fn refusal(judge: &Judge, judgement: &Judgement) -> String {
    if let Some(Objection { reason, detail, .. }) = &judgement.refusal
        && judgement.reports.is_empty()
    {
        return format!("Not accepted: {reason}. {}", detail.as_deref().unwrap_or_default());
    }
    let shown = exhibits(judge);
    let mut faults = Vec::new();
    let mut unseen_faults = 0;
    let mut told_logs = 0;
    for (position, report) in judgement.reports.iter().enumerate() {
        let exhibit = &judge.exhibits[position];
        let number = shown.iter().position(|one| one.kept.case == report.case);
        let name = match number {
            _ if !is_a_fault(report) => continue,
            Some(number) => format!("case {}", number + 1),
            None if exhibit.demand == Demand::Keep => "an older run that must still work".into(),
            None => {
                unseen_faults += 1;
                continue;
            }
        };
        let detail = report.detail.as_deref().unwrap_or_default();
        let mut fault = format!("On {name}, {}: {detail}", report.reason.unwrap_or_default());
        let log = judgement.logs[position].trim();
        if !log.is_empty() && told_logs == 0 {
            fault += &format!("\nIts log:\n{}", shorten_middle(log, LONGEST_LOG));
            told_logs += 1;
        }
        faults.push((number.unwrap_or(usize::MAX), fault));
    }
    faults.sort();
    let mut text = "Not accepted.\n".to_owned();
    for (_, fault) in faults.iter().take(MOST_FAULTS_TOLD) {
        text += &format!("{fault}\n");
    }
    if unseen_faults > 0 {
        text += &format!(
            "It fails {unseen_faults} of the cases that are held back. They have other data, so the \
             script must work the result out.\n"
        );
    }
    text
}
