//! The files that the host keeps in its home, which may be damaged or from another version.

use crate::capabilities::files::drafts::{Drafted, OnConflict, Overlay, diff, fit};
use crate::capabilities::files::landing::{Ledger, Undo};
use crate::capabilities::files::workspace::{Store, Workspace};
use crate::capabilities::model::ModelReply;
use crate::capabilities::test_runs::Baseline;
use crate::capabilities::web::WebReply;
use crate::gate::journal::{History, Journal};
use crate::gate::record::{Record, Recorded};
use crate::gate::rehearsal::means_the_same;
use crate::input::{pick, texts};
use crate::rules::call::Call;
use crate::rules::digest::Digest;
use crate::rules::edit::{Action, Edit};
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::repair::Repair;
use crate::rules::sensitive::Sensitive;
use crate::store::evidence::{Case, Evidence, KeptCase};
use crate::store::home::Home;
use crate::store::keys::Key;
use crate::store::programs::{Programs, Standing};
use crate::store::statement::{self, Statement};
use crate::store::tasks::meta::Meta;
use crate::store::track_record::{Runs, TrackRecord};
use crate::store::versions::Versions;
use crate::system::disk;
use crate::{FOLDER, open_workspace, write_file};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

const NAME: &str = "fuzz";

static HOME: LazyLock<Home> = LazyLock::new(|| Home::at(FOLDER.join("home")));
static KEY: LazyLock<Key> = LazyLock::new(|| Key::of(&HOME).expect("a key"));

/// It has files for stored edits to meet. Nothing here changes them.
static WORKSPACE: LazyLock<Arc<Workspace>> = LazyLock::new(|| {
    write_file(&FOLDER.join("work/a"), "one\ntwo\n").expect("room");
    write_file(&FOLDER.join("work/d/b"), "one\n").expect("room");
    Arc::new(open_workspace())
});

static STORE: LazyLock<Arc<Store>> = LazyLock::new(|| {
    write_file(&FOLDER.join("task/k"), "two\n").expect("room");
    Arc::new(Store::new(Some(&FOLDER.join("task"))))
});

/// Two saved versions, which reach nothing and so need no approval.
static DIGESTS: LazyLock<[Digest; 2]> = LazyLock::new(|| {
    ["1", "2"].map(|source| {
        let program = Program::from_bytes("fuzz.py", source.as_bytes()).expect("a script");
        Programs::of(&HOME).save(&program, "", Standing::Saved).expect("room");
        program.digest()
    })
});

pub fn stored(data: &[u8]) {
    let (choice, data) = pick(data, 9);
    let data: &[u8] = &with_digests(data);
    match choice {
        0 => journal(data),
        1 => draft(data),
        2 => evidence(data),
        3 => case(data),
        4 => signed(data),
        5 => envelope(data),
        6 => runs(data),
        7 => versions(data),
        _ => {
            read_record::<Meta>(data);
            read_record::<Outcome>(data);
            read_record::<Baseline>(data);
        }
    }
}

/// `$1` and `$2` stand for the saved versions' digests, so that few mutations fall on hex digits.
fn with_digests(data: &[u8]) -> Vec<u8> {
    use bstr::ByteSlice;
    data.replace("$1", DIGESTS[0].to_string()).replace("$2", DIGESTS[1].to_string())
}

/// A record that is read can be written, and reads back the same.
fn read_record<T: Serialize + DeserializeOwned>(data: &[u8]) -> Option<T> {
    let path: &Path = Path::new("record.json");
    let record: T = disk::decode(path, data).ok()?;
    let written: Vec<u8> = disk::encode(&record);
    let again: T = disk::decode(path, &written).expect("a record that the host wrote");
    assert_eq!(json!(again), json!(record));
    Some(record)
}

/// The host trusts its home to name only its own files. The rest are not the target's to read.
fn is_in_the_store(name: &str) -> bool {
    WorkPath::ROOT.walk(name).is_some()
}

fn has_content_in_the_store(edit: &Edit) -> bool {
    match &edit.action {
        Action::Write { content, .. } => is_in_the_store(content),
        Action::Restore { content, .. } => content.as_deref().is_none_or(is_in_the_store),
        Action::Append(bytes) | Action::Cut { bytes, .. } => is_in_the_store(&bytes.content),
        _ => true,
    }
}

/// A journal that is read says what its task changed, and what stands in the way of undo.
fn journal(data: &[u8]) {
    let path: PathBuf = FOLDER.join("journal.jsonl");
    write_file(&path, data).expect("room for a journal");
    let Ok(history) = History::read(&path) else { return };
    for record in &history.records {
        if let Record::Editing { edit, kept, .. } = record
            && !(has_content_in_the_store(edit) && kept.as_deref().is_none_or(is_in_the_store))
        {
            return;
        }
    }
    history.belt();
    for past in history.calls() {
        let Some(Recorded::Ok(answer)) = past.result else { continue };
        if let Call::Web { method, url, .. } = &past.call {
            WebReply::from_recorded(method, url, answer);
        } else {
            ModelReply::from_recorded(answer);
        }
    }
    let ledger =
        Ledger::new(WORKSPACE.clone(), STORE.clone(), Journal::none().into(), &history.records);
    ledger.changed_files();
    Undo::of(&[&ledger], |_| true).try_out();
    Undo::of(&[&ledger], |_| true).on_conflict(OnConflict::Force).try_out();

    // Opening it again cuts off a damaged last line, and must never lengthen the file.
    if !history.records.is_empty() {
        Journal::open(&path, &history, Default::default()).expect("a journal that was read");
        assert!(std::fs::metadata(&path).expect("a journal").len() <= data.len() as u64);
    }
}

/// A draft is held against the files, played in memory, and shown.
fn draft(data: &[u8]) {
    let Some(draft) = read_record::<Drafted>(data) else { return };
    if !draft.edits.iter().all(has_content_in_the_store) {
        return;
    }
    let before = Overlay::new(WORKSPACE.real.clone());
    let mut after: Overlay = before.clone();
    for edit in &draft.edits {
        let _ = fit(&after, &STORE, edit, OnConflict::Force);
        let _ = after.play(edit, &STORE);
    }
    diff(&before, &after, &draft.edits, &Sensitive::default());
    assert!(draft.describe_notes().lines().count() <= draft.notes.len());
}

/// Whatever the index held, it is within its limit once a case has been added.
fn evidence(data: &[u8]) {
    let Some(mut evidence) = read_record::<Evidence>(data) else { return };
    evidence.has_room_for_done(DIGESTS[0], "a");
    evidence.knows(DIGESTS[0], DIGESTS[1], true);
    let Some(first) = evidence.cases.first() else { return };
    evidence.add(KeptCase { given: Digest::of("another run"), size: 4096, ..first.clone() });
    assert!(evidence.size() <= Evidence::LARGEST);
}

fn case(data: &[u8]) {
    let Some(case) = read_record::<Case>(data) else { return };
    case.contents();
    let Some(first) = case.exchanges.first() else { return };
    for exchange in &case.exchanges {
        case.files.can_answer(&exchange.call);
        means_the_same(&first.call, &exchange.call);
        exchange.call.brief();
    }
}

/// No mutation keeps a signature, so the input is what gets signed. It opens as its own kind only.
fn signed(data: &[u8]) {
    if let Ok(repair) = serde_json::from_slice::<Repair>(data) {
        let envelope: String = KEY.sign_repair(&repair).to_string();
        let opened = statement::open_repair(NAME, envelope.as_bytes(), &KEY.public());
        assert_eq!(json!(opened.expect("a statement")), json!(repair));
        assert!(statement::open(NAME, envelope.as_bytes(), &KEY.public()).is_err());
    }
    if let Ok(pass) = serde_json::from_slice::<Statement>(data) {
        let envelope: String = KEY.sign(&pass).to_string();
        let opened = statement::open(NAME, envelope.as_bytes(), &KEY.public());
        assert_eq!(json!(opened.expect("a statement")), json!(pass));
    }
}

/// `$K` stands for the key's id. The key has signed none of these.
fn envelope(data: &[u8]) {
    let [text] = texts(data);
    let text: String = text.replace("$K", &KEY.public().id());
    assert!(statement::open_repair(NAME, text.as_bytes(), &KEY.public()).is_err());
}

fn runs(data: &[u8]) {
    let programs = Programs::of(&HOME);
    write_file(&programs.folder(NAME).join("runs.jsonl"), data).expect("room");
    let runs = Runs::read(&programs, NAME);
    let record: TrackRecord = runs.track_record();
    assert!(record.done + record.held <= record.runs);
    if let Some(drift) = runs.drift(DIGESTS[0]) {
        assert!(drift.closer_looks <= drift.runs && drift.runs <= record.runs);
    }
}

/// The list of a program's versions, which a rollback goes back through.
fn versions(data: &[u8]) {
    write_file(&Programs::of(&HOME).index(NAME), data).expect("room");
    let Ok(versions) = Versions::named(&HOME, NAME) else { return };
    // The list's own name says which folder is read and written.
    if versions.saved.name != NAME {
        return;
    }
    let _ = versions.waiting();
    let _ = versions.roll_back();
    // A rollback withholds approval, which the next input must not meet.
    let _ = std::fs::remove_dir_all(HOME.data.join("approvals"));
}
