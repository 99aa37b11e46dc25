//! From the flags that commands share to the library's programs and jobs.

use super::Context;
use crate::cli::arguments::{Caps, Folder, Leave, Named, Testing};
use crate::cli::console::say;
use std::io::Read;
use std::path::Path;
use subharness::{Consent, Error, Host, Input, Job, Limit, Limits, Program, Result, TestOptions};

impl Folder {
    pub(super) fn path(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }

    pub(super) fn job(&self) -> Job {
        self.dir.iter().fold(Job::new(), |job, dir| job.dir(dir))
    }
}

impl Caps {
    pub(super) fn limits(&self) -> Limits {
        let usual = [
            (Limit::Time, self.timeout),
            (Limit::Memory, self.max_memory),
            (Limit::Tokens, self.max_tokens),
        ];
        let usual = usual.into_iter().filter_map(|(limit, amount)| Some((limit, amount?)));
        let given = self.limit.iter().copied().chain(usual);
        given.fold(Limits::default(), |limits, (limit, amount)| limits.with(limit, amount))
    }
}

impl Testing {
    pub(super) fn apply(&self, job: Job, statement: Option<&Path>) -> Result<Job> {
        let mut tests = TestOptions::default();
        tests.allow_changes = self.allow_test_changes;
        tests.network = self.tests_network;
        tests.command = self.test_command.clone();
        tests.build_dir = self.build_dir.as_ref().and_then(|dir| std::path::absolute(dir).ok());
        // A folder that is missing is reported now, and not after the tests have run.
        if let Some((file, name)) = statement.and_then(|file| Some((file, file.file_name()?))) {
            let folder = Path::new(".").join(file).with_file_name("").canonicalize();
            tests.statement_file = Some(folder.map_err(Error::io("write", file))?.join(name));
        }
        Ok(job.tests(tests).unconfined(self.unconfined))
    }
}

impl Leave {
    pub(super) fn job(&self, folder: &Folder, statement: Option<&Path>) -> Result<Job> {
        let consent = match (self.yes, self.allow.is_empty()) {
            (true, _) => Consent::Given,
            (false, true) => Consent::Ask,
            (false, false) => Consent::Within(self.allow.clone().into()),
        };
        let job = folder.job().consent(consent).limits(self.caps.limits());
        let job = job.long_way(!self.no_long_way).record(!self.no_record);
        self.testing.apply(self.approve.into_iter().fold(job, Job::mode), statement)
    }

    /// With no manifest, the flags are the ceiling. With one, they cannot enlarge it.
    pub(super) fn bound(&self, program: Program) -> Result<Program> {
        let caps = self.caps.limits();
        if !program.has_manifest() && (!self.allow.is_empty() || caps != Limits::default()) {
            return program.with_ceiling(&self.allow.clone().into(), &caps);
        }
        for &limit in Limit::ALL {
            let own = program.ceiling().limits.get(limit);
            if caps.stated(limit).is_some_and(|cap| cap > own) {
                let own = limit.show(own);
                say(
                    "note",
                    &format!(
                        "the {limit} limit stays at the manifest's {own}; flags only lower it"
                    ),
                );
            }
        }
        Ok(program)
    }
}

pub(super) fn read_input(given: Option<&str>) -> Result<Input> {
    match given {
        None => Ok(Input::default()),
        Some("-") => Input::parse("stdin", read_stdin(Input::LARGEST)?),
        Some(text) => {
            text.strip_prefix('@').map_or_else(|| Input::parse("input", text), Input::read)
        }
    }
}

/// Reads one byte past `most`, so that the caller can refuse it by its length.
pub(super) fn read_stdin(most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(most as u64 + 1).read_to_end(&mut bytes);
    read.map_err(Error::io("read", Path::new("stdin"))).map(|_| bytes)
}

impl Context {
    pub(super) async fn load(&self, named: &Named) -> Result<Program> {
        self.with_function(self.find(named)?, named.invoke.as_deref()).await
    }

    /// Fills in the function that a flag or the manifest names, and the schemas that follow from it.
    pub(super) async fn with_function(
        &self,
        program: Program,
        flag: Option<&str>,
    ) -> Result<Program> {
        let manifest = program.manifest();
        let lacks_schemas = manifest.input.is_none() || manifest.output.is_none();
        match flag.or(manifest.invoke.as_deref().filter(|_| lacks_schemas)) {
            Some(function) => {
                let invoking =
                    self.host.invoking(&program, function, &crate::cli::progress::onlooker()).await;
                crate::cli::progress::clear();
                invoking
            }
            None => Ok(program),
        }
    }

    pub(super) fn find(
        &self,
        Named { program: name, manifest, folder, .. }: &Named,
    ) -> Result<Program> {
        let program = self.host.load(name, folder.path())?;
        if let Some(local) = Host::local(name, folder.path())
            && Program::read(&local).is_ok_and(|local| local.digest() != program.digest())
        {
            let path = Path::new(".").join(local).display().to_string();
            say(
                "note",
                &format!("this is your own `{name}`; for the workspace's, name its path, {path}"),
            );
        }
        super::authoring::note_if_stale(Path::new(name), &program);
        manifest.as_ref().map_or(Ok(program.clone()), |file| program.with_manifest_file(file))
    }
}
