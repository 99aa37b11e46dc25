//! The plan of the full level's file system: an empty root that holds only what was granted.
//!
//! The steps are worked out in the host, since a forked child may not allocate.

use crate::capabilities::process::grant::{Grant, Hidden, Origin};
use crate::capabilities::process::reach::Reach;
use crate::rules::path::{is_protected, is_secret};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Both are empty and have no permissions. They are mounted over what is hidden.
const BLANK_FOLDER: &CStr = c"/blank-folder";
const BLANK_FILE: &CStr = c"/blank-file";

/// To tmpfs, a size of 0 would mean no limit.
const SMALLEST_TEMP_SIZE: u64 = 4096;

const DEVICE_LINKS: [(&str, &CStr); 5] = [
    ("/dev/ptmx", c"pts/ptmx"),
    ("/dev/fd", c"/proc/self/fd"),
    ("/dev/stdin", c"fd/0"),
    ("/dev/stdout", c"fd/1"),
    ("/dev/stderr", c"fd/2"),
];

/// While the steps run, the real root is at `/old` and the command's at `/new`.
pub enum Step {
    Folder(CString),
    File(CString),
    Link {
        target: &'static CStr,
        at: CString,
    },
    Tmpfs {
        at: CString,
        options: CString,
    },
    Bind {
        from: CString,
        at: CString,
        writable: bool,
        origin: Origin,
    },
    /// Mounts a draft's layers over the workspace, where the later steps take their paths from.
    Layers {
        workspace: CString,
        layers: CString,
    },
    Proc(CString),
    /// Pseudo-terminals of the command's own.
    Terminals(CString),
}

/// The steps for a command that starts in `folder`.
pub fn plan(reach: &Reach, folder: &Path, temp_size: u64) -> io::Result<Vec<Step>> {
    let mut plan = Plan::default();
    if let Some((workspace, layers)) = &reach.layers {
        plan.steps.push(Step::Layers {
            workspace: in_old_root(workspace)?,
            layers: in_old_root(layers)?,
        });
    }
    plan.mount_system_folders(temp_size)?;
    plan.make_folders(folder)?;
    for folder in &reach.empty_folders {
        plan.make_folders(folder)?;
    }
    plan.mount_grants(reach)?;
    for copy in &reach.indexes.copies {
        plan.bind(copy)?;
    }
    plan.hide(&reach.hidden)?;
    if let Some((copy, real)) = &reach.stand_in {
        plan.make_folders(real)?;
        // The mounts come along as they are, so what is read-only or hidden stays so.
        let from = in_new_root(copy)?;
        let at = in_new_root(real)?;
        plan.steps.push(Step::Bind { from, at, writable: true, origin: Origin::Host });
    }
    Ok(plan.steps)
}

#[derive(Default)]
struct Plan<'a> {
    steps: Vec<Step>,
    made_folders: BTreeSet<&'a Path>,
}

impl<'a> Plan<'a> {
    fn mount_system_folders(&mut self, temp_size: u64) -> io::Result<()> {
        let options = CString::new(format!("size={}", temp_size.max(SMALLEST_TEMP_SIZE)))?;
        for temp in ["/tmp", "/dev/shm"].map(Path::new) {
            self.make_folders(temp)?;
            self.steps.push(Step::Tmpfs { at: in_new_root(temp)?, options: options.clone() });
        }
        let proc = Path::new("/proc");
        self.make_folders(proc)?;
        self.steps.push(Step::Proc(in_new_root(proc)?));
        let terminals = Path::new("/dev/pts");
        self.make_folders(terminals)?;
        self.steps.push(Step::Terminals(in_new_root(terminals)?));
        for (link, target) in DEVICE_LINKS {
            self.steps.push(Step::Link { target, at: in_new_root(Path::new(link))? });
        }
        Ok(())
    }

    fn mount_grants(&mut self, reach: &'a Reach) -> io::Result<()> {
        // Outer paths come first, and of two grants of one path the writable one stays.
        let mut grants: Vec<&Grant> = reach.grants.iter().collect();
        grants.sort_by_key(|grant| (&grant.path, !grant.writable));
        grants.dedup_by_key(|grant| &grant.path);

        let mut masked: Vec<&Path> = reach.hidden.iter().map(|hidden| &*hidden.path).collect();
        for grant in &grants {
            let is_a_secret_to_change = grant.writable && has_name(&grant.path, is_secret);
            if is_left_out_of_writes(&grant.path) && !is_a_secret_to_change {
                masked.push(&grant.path);
            }
        }

        let mut mounted: Vec<&Grant> = Vec::new();
        for grant in grants {
            match mounted.iter().rfind(|outer| grant.path.starts_with(&outer.path)) {
                Some(outer) if already_covers(outer, grant) => continue,
                // The outer mount shows this path, so its mount point exists.
                Some(_) => {}
                None => self.make_mount_point(grant)?,
            }
            self.bind(grant)?;
            if grant.writable {
                self.pin_folders_above(&masked, grant)?;
            }
            mounted.push(grant);
        }
        Ok(())
    }

    /// A folder above a masked path must keep its name, or the next command's search would miss it.
    /// Being a mount point anywhere prevents a rename, so these folders get mounts. Those are then
    /// buried under a second bind of the grant, where they do not split the workspace into devices.
    fn pin_folders_above(&mut self, masked: &[&Path], grant: &Grant) -> io::Result<()> {
        let mut pinned = BTreeSet::new();
        for path in masked {
            for folder in path.ancestors().skip(1) {
                if folder.starts_with(&grant.path) && folder != grant.path {
                    pinned.insert(folder);
                }
            }
        }
        if pinned.is_empty() {
            return Ok(());
        }
        // Inner folders come first, since covering a folder puts what is in it out of reach.
        for folder in pinned.iter().rev() {
            self.cover(folder, BLANK_FOLDER)?;
        }
        self.bind(grant)
    }

    fn hide(&mut self, hidden: &[Hidden]) -> io::Result<()> {
        let mut outermost: Vec<&Hidden> = hidden.iter().collect();
        outermost.sort_by_key(|hidden| &hidden.path);
        outermost.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
        for hidden in outermost {
            self.cover(&hidden.path, if hidden.is_folder { BLANK_FOLDER } else { BLANK_FILE })?;
        }
        Ok(())
    }

    /// Makes a folder and those above it, outermost first.
    fn make_folders(&mut self, path: &'a Path) -> io::Result<()> {
        let ancestors: Vec<&Path> = path.ancestors().collect();
        for folder in ancestors.into_iter().rev() {
            if self.made_folders.insert(folder) {
                self.steps.push(Step::Folder(in_new_root(folder)?));
            }
        }
        Ok(())
    }

    fn make_mount_point(&mut self, grant: &'a Grant) -> io::Result<()> {
        let path = &*grant.path;
        if grant.is_folder {
            return self.make_folders(path);
        }
        self.make_folders(path.parent().unwrap_or(path))?;
        self.steps.push(Step::File(in_new_root(path)?));
        Ok(())
    }

    fn bind(&mut self, grant: &Grant) -> io::Result<()> {
        // A path of the host's choosing may be a link, which would lead astray from under `/old`.
        let mut real = grant.real_path().to_owned();
        if grant.origin == Origin::Host {
            real = real.canonicalize()?;
        }
        self.steps.push(Step::Bind {
            from: in_old_root(&real)?,
            at: in_new_root(&grant.path)?,
            writable: grant.writable,
            origin: grant.origin,
        });
        Ok(())
    }

    fn cover(&mut self, path: &Path, blank: &CStr) -> io::Result<()> {
        let at = in_new_root(path)?;
        self.steps.push(Step::Bind {
            from: blank.into(),
            at,
            writable: false,
            origin: Origin::Host,
        });
        Ok(())
    }
}

/// Whether a grant inside `outer` needs no mount of its own.
fn already_covers(outer: &Grant, inner: &Grant) -> bool {
    if inner.source.is_some() {
        return false;
    }
    if outer.writable == inner.writable {
        return true;
    }
    // A read-only grant takes writing away only from a repository or a secret.
    outer.writable && !is_left_out_of_writes(&inner.path)
}

fn is_left_out_of_writes(path: &Path) -> bool {
    has_name(path, is_protected) || has_name(path, is_secret)
}

fn has_name(path: &Path, is_such_a_name: fn(&str) -> bool) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(is_such_a_name)
}

fn in_old_root(path: &Path) -> io::Result<CString> {
    Ok(CString::new([b"/old", path.as_os_str().as_bytes()].concat())?)
}

fn in_new_root(path: &Path) -> io::Result<CString> {
    Ok(CString::new([b"/new", path.as_os_str().as_bytes()].concat())?)
}
