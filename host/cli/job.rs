//! From the flags that commands share to the library's jobs and ceilings.

use super::arguments::{LimitFlags, Permissions, TestFlags, Workspace};
use super::console::eprint_labelled;
use std::path::{Path, PathBuf};
use subharness::{
    Consent, Error, Job, Limit, Limits, Mode, Program, Result, TestOptions, Whitelist,
};

impl Workspace {
    pub fn path(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }

    /// The job names a folder only if `--dir` did, since a workspace that holds the whole home
    /// folder is refused unless it was named.
    pub fn job(&self) -> Job {
        match &self.dir {
            Some(dir) => Job::new().dir(dir),
            None => Job::new(),
        }
    }
}

impl LimitFlags {
    /// A limit's own flag wins over `--limit`.
    pub fn to_limits(&self) -> Limits {
        let mut limits = Limits::default();
        for &(limit, amount) in &self.limit {
            limits = limits.with(limit, amount);
        }
        if let Some(timeout) = self.timeout {
            limits = limits.with(Limit::Time, timeout);
        }
        if let Some(memory) = self.max_memory {
            limits = limits.with(Limit::Memory, memory);
        }
        if let Some(tokens) = self.max_tokens {
            limits = limits.with(Limit::Tokens, tokens);
        }
        limits
    }
}

impl TestFlags {
    /// Adds these flags to a job. `statement` is where the statement of a pass will be written.
    pub fn apply(&self, job: Job, statement: Option<&Path>) -> Result<Job> {
        let mut options = TestOptions::default();
        options.allow_changes = self.allow_test_changes;
        options.network = self.tests_network;
        options.command = self.test_command.clone();
        if let Some(dir) = &self.build_dir {
            options.build_dir = std::path::absolute(dir).ok();
        }
        if let Some(file) = statement {
            options.statement_file = resolve_folder_of(file)?;
        }
        Ok(job.tests(options).unconfined(self.unconfined))
    }
}

/// The file's path in its real folder, or `None` if the path ends in no name. A folder that is
/// missing is thus reported now, and not after the tests have run.
fn resolve_folder_of(file: &Path) -> Result<Option<PathBuf>> {
    let Some(name) = file.file_name() else { return Ok(None) };
    let folder = Path::new(".").join(file).with_file_name("");
    let folder = folder.canonicalize().map_err(Error::io("write", file))?;
    Ok(Some(folder.join(name)))
}

impl Permissions {
    /// The entries of `--allow`.
    pub fn whitelist(&self) -> Whitelist {
        self.allow.clone().into()
    }

    pub fn job(&self, workspace: &Workspace, statement: Option<&Path>) -> Result<Job> {
        let mut job = workspace
            .job()
            .consent(self.consent())
            .limits(self.limits.to_limits())
            .atomic(self.atomic)
            .preview(self.preview)
            .long_way(!self.no_long_way)
            .record(!self.no_record);
        if let Some(mode) = self.approve {
            job = job.mode(mode);
        }
        self.tests.apply(job, statement)
    }

    /// The mode that the flags settle, if they do. A preview asks about no change.
    pub fn settled_mode(&self) -> Option<Mode> {
        if self.preview { Some(Mode::Always) } else { self.approve }
    }

    fn consent(&self) -> Consent {
        if self.yes {
            Consent::Given
        } else if self.allow.is_empty() {
            Consent::Ask
        } else {
            Consent::Within(self.whitelist())
        }
    }

    /// With no manifest, the flags are the program's ceiling. With one, they cannot enlarge it.
    pub fn apply_ceiling(&self, program: Program) -> Result<Program> {
        let limits = self.limits.to_limits();
        let states_a_ceiling = !self.allow.is_empty() || limits != Limits::default();
        if !program.has_manifest() && states_a_ceiling {
            return program.with_ceiling(&self.whitelist(), &limits);
        }
        for &limit in Limit::ALL {
            let own = program.ceiling().limits.get(limit);
            if limits.stated(limit).is_some_and(|asked| asked > own) {
                let own = limit.show(own);
                let text =
                    format!("the {limit} limit stays at the manifest's {own}; flags only lower it");
                eprint_labelled("note", &text);
            }
        }
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::{Args, FromArgMatches};

    fn permissions(flags: &[&str]) -> Permissions {
        let command = Permissions::augment_args(clap::Command::new("test").no_binary_name(true));
        Permissions::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
    }

    #[test]
    fn consent_reaches_as_far_as_the_flags_say() {
        assert!(matches!(permissions(&[]).consent(), Consent::Ask));
        assert!(matches!(permissions(&["--yes", "--allow", "ask"]).consent(), Consent::Given));
        let Consent::Within(whitelist) = permissions(&["--allow", "ask"]).consent() else {
            panic!("--allow alone must not approve the whole card");
        };
        assert_eq!(whitelist.entries(), [subharness::Entry::Ask]);
    }

    #[test]
    fn a_limits_own_flag_wins_over_the_general_one() {
        let flags = ["--max-tokens", "5", "--limit", "tokens=9", "--limit", "calls=7"];

        let limits = permissions(&flags).limits.to_limits();

        assert_eq!(limits.stated(Limit::Tokens), Some(5));
        assert_eq!(limits.stated(Limit::Calls), Some(7));
        assert_eq!(limits.stated(Limit::Time), None);
    }

    #[test]
    fn a_statements_folder_must_exist_but_not_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().canonicalize().unwrap().join("pass.json");

        assert_eq!(resolve_folder_of(&file).unwrap(), Some(file));
        assert!(resolve_folder_of(&folder.path().join("missing/pass.json")).is_err());
    }
}
