//! From the path that a guest gives to the path that the gate judges.
//!
//! A call names a resolved path, with no link or `..` left in it, so the gate must look at the
//! workspace before it can judge one. It follows links only through what the guest may know of, so
//! that no error tells of a hidden file. The one exception is the move of a folder, whose denial
//! names the hidden file in it.

use super::fault::Fault;
use super::out_of_reach::deny;
use super::pass::Gate;
use crate::rules::call::Call;
use crate::rules::limits::Limit;
use crate::rules::path::{LONGEST, WorkPath};
use crate::rules::text::shorten;
use rustix::fs::FileType;
use rustix::io::Errno;

const MOST_LINKS: usize = 32;

/// Shows that it is the gate which is looking. Only this file can make one.
pub struct Peek(());

/// A device and an inode.
pub type FileId = (u64, u64);

/// Is given each name in a folder, its type, and which file it is.
pub type Visit<'a> = dyn FnMut(&str, FileType, FileId) -> Result<(), Errno> + 'a;

/// The workspace, as the gate looks at it. None of these follows a link.
pub trait Lookup {
    fn kind(&self, _: &Peek, path: &WorkPath) -> Result<FileType, Errno>;

    fn link_target(&self, _: &Peek, path: &WorkPath) -> Result<String, Errno>;

    fn names_in(&self, _: &Peek, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno>;

    /// Whether it is certain, without a walk, that this path has no link on it.
    fn is_plainly_linkless(&self, _: &Peek, path: &WorkPath) -> bool;
}

/// Whether a link at the very end of a path is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

fn deny_outside(gate: &Gate, path: &str) -> Fault {
    let reason = "it leads outside the workspace, or through a link with an absolute target";
    deny(gate, shorten(path, 200), reason)
}

/// Where a guest's path leads from a folder. A slash at its end asks for a folder.
pub fn resolve(
    gate: &Gate,
    workspace: Option<&dyn Lookup>,
    from: &WorkPath,
    path: &str,
    last_link: LastLink,
) -> Result<WorkPath, Fault> {
    // WASI lets no path climb above the folder that it is given with.
    if !from.is_root() && WorkPath::ROOT.walk(path).is_none() {
        let reason = "it leads above the folder that it starts from";
        return Err(deny(gate, shorten(path, 200), reason));
    }
    // With no workspace the call will be denied, and needs only a name.
    let Some(workspace) = workspace else {
        return from.walk(path).ok_or_else(|| deny_outside(gate, path));
    };
    check_form(from, path)?;
    let wants_folder = path.ends_with('/') || path.ends_with("/.");
    let last_link = if wants_folder { LastLink::Follow } else { last_link };
    let Some(found) = follow_links(gate, workspace, from, path, last_link)? else {
        return Err(deny_outside(gate, path));
    };
    if wants_folder && visible_kind(gate, workspace, &found).is_some_and(|kind| !kind.is_dir()) {
        return Err(Errno::NOTDIR.into());
    }
    Ok(found)
}

/// The place for a new link. With a slash at its end it could only be a folder that is there.
pub fn resolve_link_name(
    gate: &Gate,
    workspace: Option<&dyn Lookup>,
    from: &WorkPath,
    path: &str,
) -> Result<WorkPath, Fault> {
    let found = resolve(gate, workspace, from, path, LastLink::Keep)?;
    let exists = || workspace.is_some_and(|files| visible_kind(gate, files, &found).is_some());
    if path.ends_with('/') && !exists() {
        return Err(Errno::NOENT.into());
    }
    Ok(found)
}

/// Where a path leads if nothing on it is a link. `None` if it is no path, or leads outside.
pub fn plain(from: &WorkPath, path: &str) -> Option<WorkPath> {
    check_form(from, path).ok()?;
    from.walk(path)
}

/// Where a path leads, and what `look` found there, if that shows that the path means what it says.
/// `look` follows no link, and gives nothing where it meets one that would have been followed.
pub fn resolve_by_looking<T>(
    gate: &Gate,
    from: &WorkPath,
    path: &str,
    look: impl FnOnce(&Peek, &WorkPath) -> Option<T>,
) -> Option<(WorkPath, T)> {
    let climbs = path.split('/').any(|name| name == "..");
    if climbs || path.ends_with('/') || path.ends_with("/.") {
        return None;
    }
    let plain = plain(from, path).filter(|plain| gate.shows(plain))?;
    let found = look(&Peek(()), &plain)?;
    Some((plain, found))
}

/// A database is named as a file is, with the workspace as `/`. A link that an entry names is not
/// followed, since what it leads to is not what the card said.
pub fn resolve_database(
    gate: &Gate,
    workspace: Option<&dyn Lookup>,
    path: &str,
) -> Result<WorkPath, Fault> {
    resolve(gate, workspace, &WorkPath::ROOT, &format!("./{path}"), LastLink::Follow)
}

fn visible_kind(gate: &Gate, workspace: &dyn Lookup, path: &WorkPath) -> Option<FileType> {
    if !gate.shows(path) {
        return None;
    }
    workspace.kind(&Peek(()), path).ok()
}

fn check_form(from: &WorkPath, path: &str) -> Result<(), Errno> {
    if path.is_empty() {
        Err(Errno::NOENT)
    } else if path.len() + from.as_str().len() > LONGEST {
        Err(Errno::NAMETOOLONG)
    } else if path.contains('\0') {
        Err(Errno::INVAL)
    } else {
        Ok(())
    }
}

/// The names of a path that are still to be walked, with the next one last.
struct Ahead(Vec<String>);

impl Ahead {
    fn put_in_front(&mut self, path: &str) {
        let names = path.split('/').rev().filter(|name| !matches!(*name, "" | "."));
        self.0.extend(names.map(str::to_owned));
    }

    fn climbs(&self) -> bool {
        self.0.iter().any(|name| name == "..")
    }

    /// Adds the names to a path without looking at them, up to any `..`.
    fn after(&self, mut path: WorkPath) -> WorkPath {
        for name in self.0.iter().rev().take_while(|name| *name != "..") {
            path = path.child(name);
        }
        path
    }
}

/// Walks a path name by name, and gives `None` if it leads out of the workspace. It stops looking
/// at the first step that the guest may not know of, so nothing is learnt about hidden files.
fn follow_links(
    gate: &Gate,
    workspace: &dyn Lookup,
    from: &WorkPath,
    path: &str,
    last_link: LastLink,
) -> Result<Option<WorkPath>, Errno> {
    let peek = &Peek(());
    if path.starts_with('/') {
        return Ok(None);
    }
    if !path.split('/').any(|name| name == "..")
        && let Some(plain) = from.walk(path)
        && workspace.is_plainly_linkless(peek, &plain)
    {
        return Ok(Some(plain));
    }

    let mut here = from.clone();
    let mut links_followed = 0;
    let mut ahead = Ahead(Vec::new());
    ahead.put_in_front(path);
    while let Some(name) = ahead.0.pop() {
        let Some(step) = here.walk(&name) else { return Ok(None) };
        if !gate.shows(&step) {
            return Ok(Some(ahead.after(step)));
        }
        let follows = last_link == LastLink::Follow || !ahead.0.is_empty();
        match workspace.kind(peek, &step) {
            Ok(FileType::Directory) => here = step,
            Ok(FileType::Symlink) if follows => {
                let target = workspace.link_target(peek, &step)?;
                if target.starts_with('/') {
                    return Ok(None);
                }
                links_followed += 1;
                if links_followed > MOST_LINKS {
                    return Err(Errno::LOOP);
                }
                ahead.put_in_front(&target);
            }
            Ok(_) if ahead.climbs() => return Err(Errno::NOTDIR),
            Err(errno) if ahead.climbs() => return Err(errno),
            // Nothing lies beyond, and the operation itself will say so.
            Ok(_) | Err(_) => return Ok(Some(ahead.after(step))),
        }
    }
    Ok(Some(here))
}

/// A link's target may be shown to a guest unless it is absolute, which would name a path outside.
pub fn check_link_is_relative(gate: &Gate, link: &WorkPath, target: &str) -> Result<(), Fault> {
    if target.starts_with('/') {
        return Err(deny_outside(gate, link.as_str()));
    }
    Ok(())
}

/// The call that makes a link with this target, unless the link could ever lead out.
pub fn symlink_call(gate: &Gate, path: &WorkPath, target: &str) -> Result<Call, Fault> {
    match path.link_destination(target) {
        Some(target) => Ok(Call::Symlink { path: path.clone(), target }),
        None => Err(deny_outside(gate, target)),
    }
}

/// Judges giving one thing a new name, and if it is a link, where it would lead from there.
pub fn check_new_name(
    gate: &Gate,
    workspace: Option<&dyn Lookup>,
    call: &Call,
    from: &WorkPath,
    to: &WorkPath,
) -> Result<(), Fault> {
    gate.check_scope(call)?;
    let workspace = workspace.ok_or(Errno::NOENT)?;
    if let Ok(target) = workspace.link_target(&Peek(()), from) {
        gate.check_scope(&symlink_call(gate, to, &target)?)?;
    }
    Ok(())
}

/// Moving a folder moves all that is in it, so each thing in it is judged as a move of its own.
/// Gives all that is beneath `from`.
pub fn check_move(
    gate: &Gate,
    workspace: Option<&dyn Lookup>,
    from: &WorkPath,
    to: &WorkPath,
) -> Result<Vec<WorkPath>, Fault> {
    let most = gate.budget().limits().size(Limit::Files);
    let mut changed = Vec::new();
    let mut unjudged = vec![(from.clone(), to.clone())];
    while let Some((from, to)) = unjudged.pop() {
        let call = Call::Rename { from: from.clone(), to: to.clone() };
        check_new_name(gate, workspace, &call, &from, &to)?;
        let mut add_to_unjudged = |name: &str, _, _| {
            unjudged.push((from.child(name), to.child(name)));
            if changed.len() + unjudged.len() > most { Err(Errno::MFILE) } else { Ok(()) }
        };
        match workspace.ok_or(Errno::NOENT)?.names_in(&Peek(()), &from, &mut add_to_unjudged) {
            // What is not a folder has nothing in it.
            Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => changed.push(from),
            Err(Errno::MFILE) => return Err(gate.budget().halt_at(Limit::Files).into()),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(changed.split_off(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::keeper::Gatekeeper;
    use crate::rules::ceiling::tests::whitelist;
    use crate::rules::limits::Limits;

    /// Each path, and `/` for a folder, nothing for a file, or else a link's target.
    struct Listed(&'static [(&'static str, &'static str)]);

    impl Lookup for Listed {
        fn kind(&self, peek: &Peek, path: &WorkPath) -> Result<FileType, Errno> {
            assert!(!path.as_str().starts_with("hidden"), "the gate looked at {path}");
            match self.0.iter().find(|(known, _)| *known == path.as_str()) {
                _ if self.link_target(peek, path).is_ok() => Ok(FileType::Symlink),
                Some((_, "")) => Ok(FileType::RegularFile),
                Some(_) => Ok(FileType::Directory),
                None => Err(Errno::NOENT),
            }
        }

        fn link_target(&self, _: &Peek, path: &WorkPath) -> Result<String, Errno> {
            match self.0.iter().find(|(known, _)| *known == path.as_str()) {
                None | Some((_, "" | "/")) => Err(Errno::INVAL),
                Some((_, target)) => Ok((*target).to_owned()),
            }
        }

        fn names_in(&self, _: &Peek, path: &WorkPath, visit: &mut Visit<'_>) -> Result<(), Errno> {
            for (known, _) in self.0 {
                let known: WorkPath = known.parse().unwrap();
                if known.parent().as_ref() == Some(path) {
                    visit(known.name(), FileType::Unknown, (0, 0))?;
                }
            }
            Ok(())
        }

        fn is_plainly_linkless(&self, _: &Peek, _: &WorkPath) -> bool {
            false
        }
    }

    const FILES: Listed = Listed(&[
        (".", "/"),
        ("a", "/"),
        ("a/file", ""),
        ("a/near", "file"),
        ("a/up", "../hidden/file"),
        ("a/out", "../../file"),
        ("a/absolute", "/file"),
        ("a/loop", "loop"),
        ("a/plain", "/"),
        ("a/plain/file", ""),
        ("a/keys", "/"),
        ("a/keys/.env", ""),
    ]);

    fn gate() -> Gate {
        Gatekeeper::operators_gate(whitelist(&["write:a"]), Limits::default())
    }

    fn resolved(path: &str) -> Result<String, Fault> {
        let found = resolve(&gate(), Some(&FILES), &WorkPath::ROOT, path, LastLink::Follow)?;
        Ok(found.to_string())
    }

    #[test]
    fn a_link_resolves_to_what_will_be_judged_unless_it_leads_out() {
        assert_eq!(resolved("a/near").unwrap(), "a/file");
        assert_eq!(resolved("a/up").unwrap(), "hidden/file");
        assert!(matches!(resolved("a/out"), Err(Fault::Denied(_))));
        assert!(matches!(resolved("a/absolute"), Err(Fault::Denied(_))));
        assert!(matches!(resolved("a/loop"), Err(Fault::Os(Errno::LOOP))));
    }

    #[test]
    fn a_path_does_not_come_back_out_of_a_hidden_folder() {
        assert_eq!(resolved("a/plain/../file").unwrap(), "a/file");
        assert_eq!(resolved("hidden/../a/file").unwrap(), "hidden");
    }

    #[test]
    fn a_folder_is_moved_only_if_all_that_is_in_it_may_be() {
        let moved = |from: &str| {
            check_move(&gate(), Some(&FILES), &from.parse().unwrap(), &"a/new".parse().unwrap())
        };

        let changed = serde_json::json!(moved("a/plain").unwrap());

        assert_eq!(changed, serde_json::json!(["a/plain/file"]));
        assert!(matches!(moved("a/keys"), Err(Fault::Denied(_))));
    }
}
