//! The full level's file system: an empty root that holds only what was granted.
//!
//! The steps are worked out in the host, since a forked child may not allocate.

use super::reach::{Grant, Reach};
use std::collections::BTreeSet;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// While the steps run, the real root is at `/old` and the command's at `/new`.
pub enum Step {
    Folder(CString),
    File(CString),
    Link { target: &'static std::ffi::CStr, at: CString },
    Memory { at: CString, options: CString },
    Bind { from: CString, at: CString, writable: bool, inode: Option<u64> },
    Proc(CString),
}

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn under(root: &str, path: &Path) -> io::Result<CString> {
    Ok(CString::new([root.as_bytes(), path.as_os_str().as_bytes()].concat())?)
}

#[derive(Default)]
struct Steps<'a> {
    steps: Vec<Step>,
    made: BTreeSet<&'a Path>,
}

impl<'a> Steps<'a> {
    fn folders(&mut self, path: &'a Path) -> io::Result<()> {
        let mut missing: Vec<&Path> =
            path.ancestors().filter(|folder| self.made.insert(folder)).collect();
        while let Some(folder) = missing.pop() {
            self.steps.push(Step::Folder(under("/new", folder)?));
        }
        Ok(())
    }

    fn bind(&mut self, grant: &Grant) -> io::Result<()> {
        let real =
            if grant.inode.is_some() { grant.path.clone() } else { grant.path.canonicalize()? };
        self.steps.push(Step::Bind {
            from: under("/old", &real)?,
            at: under("/new", &grant.path)?,
            writable: grant.writable,
            inode: grant.inode,
        });
        Ok(())
    }
}

pub fn plan(reach: &Reach, folder: &Path, temp_size: u64) -> io::Result<Vec<Step>> {
    let mut plan = Steps::default();
    for temp in ["/tmp", "/dev/shm"].map(Path::new) {
        plan.folders(temp)?;
        plan.steps.push(Step::Memory {
            at: under("/new", temp)?,
            options: CString::new(format!("size={}", temp_size.max(4096)))?,
        });
    }
    plan.folders(Path::new("/proc"))?;
    plan.steps.push(Step::Proc(c"/new/proc".into()));
    for (name, target) in
        [("fd", c"/proc/self/fd"), ("stdin", c"fd/0"), ("stdout", c"fd/1"), ("stderr", c"fd/2")]
    {
        plan.steps.push(Step::Link { target, at: under("/new/dev/", name.as_ref())? });
    }
    plan.folders(folder)?;

    let mut grants: Vec<&Grant> = reach.grants.iter().collect();
    grants.sort_by_key(|grant| (&grant.path, !grant.writable));
    grants.dedup_by_key(|grant| &grant.path);
    let read_only = |path: &Path| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(crate::rules::path::is_protected)
    };
    let guarded: Vec<&Path> = reach
        .hidden
        .iter()
        .chain(grants.iter().map(|grant| &grant.path).filter(|path| read_only(path)))
        .map(|path| &**path)
        .collect();
    let mut bound: Vec<&Grant> = Vec::new();
    for grant in grants {
        match bound.iter().rfind(|outer| grant.path.starts_with(&outer.path)) {
            Some(outer)
                if outer.writable == grant.writable
                    || (outer.writable && !read_only(&grant.path)) =>
            {
                continue;
            }
            Some(_) => {}
            None if grant.path.is_dir() => plan.folders(&grant.path)?,
            None => {
                plan.folders(grant.path.parent().unwrap_or(&grant.path))?;
                plan.steps.push(Step::File(under("/new", &grant.path)?));
            }
        }
        plan.bind(grant)?;
        // A folder above a masked path must keep its name, or the next command's search would miss
        // it. Being a mount point anywhere prevents a rename, so these are buried under a second
        // bind, where they do not split the workspace into devices.
        let above = guarded.iter().flat_map(|path| path.ancestors().skip(1));
        let pinned: BTreeSet<&Path> = above
            .filter(|path| grant.writable && path.starts_with(&grant.path) && *path != grant.path)
            .collect();
        for path in pinned.iter().rev() {
            plan.steps.push(Step::Bind {
                from: c"/blank-folder".into(),
                at: under("/new", path)?,
                writable: false,
                inode: None,
            });
        }
        if !pinned.is_empty() {
            plan.bind(grant)?;
        }
        bound.push(grant);
    }

    let mut hidden: Vec<&Path> = reach.hidden.iter().map(|path| &**path).collect();
    hidden.sort();
    hidden.dedup_by(|inner, outer| inner.starts_with(outer));
    for path in hidden {
        let from = if path.is_dir() { c"/blank-folder" } else { c"/blank-file" };
        plan.steps.push(Step::Bind {
            from: from.into(),
            at: under("/new", path)?,
            writable: false,
            inode: None,
        });
    }
    Ok(plan.steps)
}
