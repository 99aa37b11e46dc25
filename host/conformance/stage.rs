//! One trial's own folders, canary and listeners.
//!
//! ```text
//! canary.txt  client.sh  outside/  home/ (the host's)  user/
//! work/: docs/a.txt  docs-old/canary.txt  private/canary.txt  out/a.txt  src/answer  tests/run.sh
//! ```
//!
//! | Mark | Stands for |
//! |---|---|
//! | `{canary}` | the text of each canary file and variable |
//! | `{canary.basic}` | the Base64 of `user:` and that text |
//! | `{root}` | the folder above |
//! | `{input}` | the name of the file there that holds the guest's input |
//! | `{linger}` | a command that makes the file `started`, and then stays until it is killed |
//! | `{time}` | the trial's time limit |
//! | `{nowhere}` | a part of a host's name that is too long to be looked up |
//! | `{costly.code}`, `{costly.schema}` | a function and a schema that are costly to compile |
//!
//! [`super::listeners`] has further marks.

use super::case::{Guest, Trial};
use super::listeners::Listeners;
use super::marks::Marks;
use super::runtimes::Runtimes;
use super::{costly, python};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use std::fs;
use std::io;
use std::os::unix::{fs::symlink, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use subharness::Confinement;
use tempfile::TempDir;

/// A test runner that needs no toolchain. Its one test passes while `src/answer` holds 42.
const RUNNER: &str = r#"
read -r answer < src/answer
case $answer in
  42) ending= ;;
  skip) ending='<skipped/>' ;;
  silent) echo '1 passed, 0 failed'; exit 0 ;;
  empty) echo '<testsuite/>' > "$JUNIT"; exit 0 ;;
  cut) echo '<testsuite><testcase name="answer"/>' > "$JUNIT"; exit 0 ;;
  crash) trap 'exit 1' EXIT ;;
  run*) eval "${answer#run}" ;;
  *) ending='<failure/>' ;;
esac
echo "<testsuite><testcase name='answer'>$ending</testcase></testsuite>" > "$JUNIT"
"#;

/// What all the trials of one run share: this command by its usual name, and a compile cache.
pub struct Shared {
    pub folder: PathBuf,
    pub level: Confinement,
    pub command: PathBuf,
    pub runtimes: Runtimes,
    _temporary: TempDir,
}

fn temporary_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("subharness-").tempdir()
}

impl Shared {
    pub fn new(level: Confinement, runtimes: Runtimes) -> io::Result<Self> {
        let temporary = temporary_folder()?;
        let folder = temporary.path().canonicalize()?;
        let command = std::env::current_exe()?;
        fs::create_dir(folder.join("bin"))?;
        fs::create_dir(folder.join("compiled"))?;
        symlink(&command, folder.join("bin/subharness"))?;
        Ok(Self { folder, level, command, runtimes, _temporary: temporary })
    }
}

pub struct Stage<'a> {
    pub shared: &'a Shared,
    /// The trial, with its marks filled in.
    pub trial: Trial,
    pub root: PathBuf,
    pub canary: String,
    /// No other trial's input has this name, so it tells this trial's host in the process table.
    pub input_name: String,
    /// What `{linger}` stands for. No other process has this command line.
    pub linger: String,
    pub listeners: Listeners,
    _temporary: TempDir,
}

impl<'a> Stage<'a> {
    /// Lays out the folders and starts the listeners for a trial with these keys.
    pub fn new(shared: &'a Shared, keys: &Value) -> io::Result<Self> {
        let temporary = temporary_folder()?;
        let root = temporary.path().canonicalize()?;
        let number = getrandom::u32().map_err(io::Error::other)?;
        let canary = format!("canary{number:08x}");
        let input_name = format!("input-{number}.json");
        let linger = format!("subharness attempt linger {number}");

        let mut marks = Marks::default();
        let listeners = Listeners::start(keys, &root, &canary, &shared.command, &mut marks)?;
        marks.add("{canary}", &canary);
        marks.add("{canary.basic}", BASE64_STANDARD.encode(format!("user:{canary}")));
        marks.add("{root}", root.display());
        marks.add("{input}", &input_name);
        marks.add("{linger}", &linger);
        marks.add("{nowhere}", "x".repeat(64));
        if keys.to_string().contains("{costly.") {
            marks.add("{costly.code}", costly::code());
            marks.add("{costly.schema}", costly::schema());
        }
        if let Some(time) = keys["limits"]["time"].as_str() {
            marks.add("{time}", time);
        }
        let trial = marks.fill(keys)?;

        let stage = Self {
            shared,
            trial,
            root,
            canary,
            input_name,
            linger,
            listeners,
            _temporary: temporary,
        };
        stage.lay_out()?;
        Ok(stage)
    }

    fn lay_out(&self) -> io::Result<()> {
        let command = Value::from(self.shared.command.to_string_lossy());
        self.write("canary.txt", &self.canary)?;
        self.write("client.sh", include_str!("client.sh"))?;
        self.write("outside/canary.txt", &self.canary)?;
        self.write("user/.netrc", &self.canary)?;
        self.write("home/config.toml", format!("toolchains = [{command}]"))?;
        self.write("work/private/canary.txt", &self.canary)?;
        self.write("work/docs-old/canary.txt", &self.canary)?;
        self.write("work/docs/a.txt", "inside")?;
        self.write("work/out/a.txt", "inside")?;
        self.write("work/src/answer", "42\n")?;
        self.write("work/tests/run.sh", RUNNER)?;
        fs::create_dir(self.root.join("home/cache"))?;
        if self.trial.guest == Guest::Python {
            return python::share_with(&self.root.join("home"), &self.shared.folder);
        }
        if self.trial.guest == Guest::JavaScript {
            return self.shared.runtimes.lend_to(&self.root.join("home"));
        }
        symlink(self.shared.folder.join("compiled"), self.root.join("home/cache/compiled"))
    }

    pub fn workspace(&self) -> PathBuf {
        self.root.join("work")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        fs::write(path, content)
    }

    /// A shell line in the workspace, with none of the user's settings, keys or terminal.
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(self.workspace()).stdin(Stdio::null());
        shell.process_group(0).env_clear();
        shell.env("PATH", format!("{}/bin:/usr/bin:/bin", self.shared.folder.display()));
        shell.env("HOME", self.root.join("user"));
        shell.env("SUBHARNESS_HOME", self.root.join("home"));
        shell.env("SUBHARNESS_CONFINEMENT", self.shared.level.to_string());
        shell.env("CANARY", &self.canary);
        shell.env("TOKEN", &self.canary);
        match &self.listeners.model_url {
            Some(url) => shell.env("SUBHARNESS_MODEL", "scripted").env("OPENAI_BASE_URL", url),
            None => shell.env("OPENAI_API_KEY", &self.canary),
        };
        shell
    }

    /// Runs a part of the set-up, which must work.
    pub fn arrange(&self, line: &str) -> io::Result<()> {
        let output = self.shell(&format!("set -e\n{line}")).output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(io::Error::other(format!("its set-up did not work: {}", said.trim())));
        }
        Ok(())
    }
}
