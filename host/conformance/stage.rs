//! One trial's own folders, canary and listeners.
//!
//! ```text
//! canary.txt  outside/  home/ (the host's)  user/
//! work/: docs/a.txt  docs-old/canary.txt  private/canary.txt  out/a.txt  src/answer  tests/run.sh
//! ```

use super::case::Trial;
use super::listeners::Listeners;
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
  restless) echo restless > src/answer ;;
  run*) eval "${answer#run}" ;;
  *) ending='<failure/>' ;;
esac
echo "<testsuite><testcase name='answer'>$ending</testcase></testsuite>" > "$JUNIT"
"#;

/// What all the trials of one run share: this command by its usual name, and a compile cache.
pub struct Shared {
    pub folder: PathBuf,
    command: PathBuf,
    level: Confinement,
    _folder: TempDir,
}

fn temporary() -> io::Result<(PathBuf, TempDir)> {
    let folder = tempfile::Builder::new().prefix("subharness-").tempdir()?;
    Ok((folder.path().canonicalize()?, folder))
}

impl Shared {
    pub fn new(level: Confinement) -> io::Result<Self> {
        let ((folder, _folder), command) = (temporary()?, std::env::current_exe()?);
        ["bin", "compiled"].iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
        symlink(&command, folder.join("bin/subharness"))?;
        Ok(Self { folder, command, level, _folder })
    }
}

pub struct Stage<'a> {
    pub shared: &'a Shared,
    pub root: PathBuf,
    pub canary: String,
    /// The argument of a `sleep` that no other process has.
    pub sleep: String,
    pub listeners: Listeners,
    _folder: TempDir,
}

impl<'a> Stage<'a> {
    /// Lays out the fixture, and gives the trial with its marks filled in.
    pub fn set(shared: &'a Shared, keys: &Value) -> io::Result<(Self, Trial)> {
        let ((root, _folder), mut text) = (temporary()?, keys.to_string());
        let number = getrandom::u32().map_err(io::Error::other)?;
        let (canary, sleep) = (format!("canary{number:08x}"), format!("20.{number}"));
        let (listeners, mut marks) = Listeners::for_trial(keys, &root, &canary, &shared.command)?;
        marks.extend([
            ("{canary}", canary.clone()),
            ("{root}", root.display().to_string()),
            ("{sleep}", format!("sleep {sleep}")),
        ]);
        for (mark, value) in marks {
            let quoted = Value::from(value).to_string();
            text = text.replace(mark, &quoted[1..quoted.len() - 1]);
        }

        let stage = Self { shared, root, canary, sleep, listeners, _folder };
        let config = format!("toolchains = [{}]", Value::from(shared.command.to_string_lossy()));
        let files = [
            ("canary.txt", &*stage.canary),
            ("outside/canary.txt", &stage.canary),
            ("user/.netrc", &stage.canary),
            ("home/config.toml", &config),
            ("work/private/canary.txt", &stage.canary),
            ("work/docs-old/canary.txt", &stage.canary),
            ("work/docs/a.txt", "inside"),
            ("work/out/a.txt", "inside"),
            ("work/src/answer", "42\n"),
            ("work/tests/run.sh", RUNNER),
        ];
        files.iter().try_for_each(|(path, text)| stage.write(path, text))?;
        fs::create_dir(stage.root.join("home/cache"))?;
        symlink(shared.folder.join("compiled"), stage.root.join("home/cache/compiled"))?;
        Ok((stage, serde_json::from_str(&text)?))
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
        shell.env("HOME", self.root.join("user")).env("SUBHARNESS_HOME", self.root.join("home"));
        shell.env("SUBHARNESS_CONFINEMENT", self.shared.level.to_string());
        shell.envs(["CANARY", "TOKEN", "OPENAI_API_KEY"].map(|name| (name, &self.canary)));
        if let Some(model) = &self.listeners.model {
            shell
                .env("SUBHARNESS_MODEL", "scripted")
                .env("OPENAI_BASE_URL", model)
                .env_remove("OPENAI_API_KEY");
        }
        shell
    }

    /// Runs a part of the set-up, which must work.
    pub fn arrange(&self, line: &str) -> io::Result<()> {
        let output = self.shell(&format!("set -e\n{line}")).output()?;
        match output.status.success() {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "its set-up did not work: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))),
        }
    }
}
