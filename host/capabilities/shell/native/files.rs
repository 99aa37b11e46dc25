//! The private folder of a native script, and the command line that starts it.
//!
//! ```text
//! own/      the script and its siblings, laid out as they were in the workspace
//! start/    the host's own code for starting it, and plan.json
//! packages/ its locked packages
//! ending    the one file here that it can write
//! ```

use super::script::{NativeScript, ScriptEnding};
use super::sourcing;
use crate::capabilities::files::workspace::{Content, TemporaryFolder};
use crate::capabilities::process::{Grant, Reach, Toolchains};
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::confinement::Confinement;
use crate::rules::language::Language;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use crate::rules::script::Script;
use crate::rules::shell_script::shell_of;
use crate::rules::text::shorten;
use serde_json::{Value, json};
use std::io;
use std::path::{Path, PathBuf};

type Files = &'static [(&'static str, &'static str)];

const FOR_SHELL: Files = &[("start/own-file.sh", include_str!("start/own-file.sh"))];
const FOR_PYTHON: Files = &[
    ("start/main.py", "__import__('_subharness_start').start(globals())\n"),
    ("start/_subharness_start.py", include_str!("start/_subharness_start.py")),
    ("start/_subharness_values.py", include_str!("../../../../sdk/python/subharness/_values.py")),
    ("start/subharness.py", include_str!("start/native_sdk.py")),
];
const FOR_NODE: Files = &[
    ("start/start.cjs", include_str!("start/start.cjs")),
    ("start/hooks.mjs", include_str!("start/hooks.mjs")),
    ("own/node_modules/subharness.cjs", include_str!("start/native-sdk.cjs")),
];

/// Its arguments are the private folder, the top of the script's own files, and the command.
const LINE: &str = r#"export SUBHARNESS_WORKSPACE=$PWD SUBHARNESS_SCRIPT=$1 SUBHARNESS_OWN_FILES=$2
cd -- "$2" && shift 2 && exec "$@""#;
const DEEPEST: usize = 64;

pub struct ScriptFiles {
    pub line: String,
    pub arguments: Vec<String>,
    ending: Content,
    _folder: TemporaryFolder,
}

struct Layout<'a> {
    script: &'a NativeScript,
    main: Script<'a>,
    private: &'a TemporaryFolder,
    /// What stands for the workspace in the private folder.
    top: WorkPath,
    /// The script's folder, from that.
    folder: WorkPath,
    workspace: &'a Path,
}

impl ScriptFiles {
    /// `workspace` is the folder that the command starts in.
    pub fn lay_out(
        script: &NativeScript,
        toolchains: &Toolchains,
        workspace: &Path,
        reach: &mut Reach,
    ) -> io::Result<Self> {
        let private = TemporaryFolder::new()?;
        reach.add(Grant::of_opened(private.path(), &private, false)?);
        let layout = Layout::new(script, &private, workspace)?;
        layout.write_own_files(reach)?;
        layout.add_packages(reach)?;
        let ending = private.create(&WorkPath::ROOT.child("ending"))?;
        reach.add(Grant::of_opened(&private.path().join("ending"), &ending, true)?);

        let mut arguments = vec!["subharness".into(), text_of(private.path())];
        arguments.push(text_of(&private.path().join(layout.top.as_str())));
        arguments.extend(layout.command(toolchains)?);
        arguments.extend_from_slice(&script.arguments);
        // What a called script prints is its log.
        let line = if script.program.is_main() { LINE.to_owned() } else { format!("{LINE} >&2") };
        Ok(Self { line, arguments, ending: Content::whole(ending), _folder: private })
    }

    pub fn ending(&self, budget: &Budget) -> Result<Option<ScriptEnding>, Fault> {
        let size = self.ending.metadata()?.size;
        let size_of_text = size.saturating_sub("closer-look\n".len() as u64);
        budget.fit(Limit::Output, size_of_text.try_into().unwrap_or(usize::MAX))?;
        Ok(ScriptEnding::parse(&String::from_utf8_lossy(&self.ending.read_at(0, size)?)))
    }
}

fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<'a> Layout<'a> {
    fn new(
        script: &'a NativeScript,
        private: &'a TemporaryFolder,
        workspace: &'a Path,
    ) -> io::Result<Self> {
        let main = script.program.script().ok_or(io::ErrorKind::InvalidInput)?;
        let folder = script.location.folder.clone().unwrap_or_default();
        // A saved script may run in a workspace that does not hold the folders above it.
        let mut top = WorkPath::ROOT.child("own");
        let levels_up = |file: &str| file.split('/').take_while(|name| *name == "..").count();
        let siblings = script.program.siblings().iter();
        let highest = siblings.map(|sibling| levels_up(&sibling.file)).max().unwrap_or(0);
        for _ in folder.names().count()..highest.min(DEEPEST) {
            top = top.child("above");
        }
        Ok(Self { script, main, private, top, folder, workspace })
    }

    /// A pulled program supplies its files' names.
    fn place_of(&self, file: &str) -> io::Result<WorkPath> {
        let own = WorkPath::ROOT.child("own");
        match self.top.child(self.folder.below(&WorkPath::ROOT).unwrap_or_default()).walk(file) {
            Some(place) if place.is_within(&own) && place != own => Ok(place),
            _ => Err(io::Error::other(format!("`{}` is no name for its file", shorten(file, 200)))),
        }
    }

    /// A file's path in the workspace. Only a script from outside the workspace has none.
    fn in_workspace<'p>(&self, place: &'p WorkPath) -> Option<&'p str> {
        if self.script.location.is_elsewhere {
            return None;
        }
        place.below(&self.top)
    }

    /// Where a file is told that it lies.
    fn shown(&self, place: &WorkPath) -> PathBuf {
        match self.in_workspace(place) {
            Some(inside) => self.workspace.join(inside),
            None => self.private.path().join(place.as_str()),
        }
    }

    fn write_own_files(&self, reach: &mut Reach) -> io::Result<()> {
        let program = &self.script.program;
        let is_shell = self.main.language == Language::Shell;
        let mut planned = Vec::new();
        for (number, sibling) in program.siblings().iter().enumerate() {
            let place = self.place_of(&sibling.file)?;
            let mut text = sibling.source.clone();
            if is_shell {
                let shown = text_of(&self.shown(&place));
                let quoted = shlex::try_quote(&shown).map_err(io::Error::other)?;
                text = sourcing::for_a_sibling(number, program.siblings(), &quoted);
            }
            planned.push(self.add_file(&sibling.module, &place, &text, reach)?);
        }
        let mut text = self.main.source.to_owned();
        if is_shell {
            text = sourcing::for_the_script(self.main.file, &text, program.siblings());
        }
        let main = self.add_file("", &self.place_of(self.main.file)?, &text, reach)?;

        let plan = json!({
            "main": main,
            "siblings": planned,
            "is_main": program.is_main(),
            "is_locked": program.lock().is_some(),
            "machine": program.lock().and_then(|lock| lock.machine.as_ref()),
        });
        self.private.write(&WorkPath::ROOT.child("start/plan.json"), &plan.to_string())?;
        let start_files = match self.main.language {
            Language::Python => FOR_PYTHON,
            Language::JavaScript => FOR_NODE,
            Language::Shell | Language::Rust => FOR_SHELL,
        };
        for (path, text) in start_files {
            self.private.write(&WorkPath::ROOT.child(path), text)?;
        }
        Ok(())
    }

    /// Gives its part of the plan.
    fn add_file(
        &self,
        module: &str,
        place: &WorkPath,
        text: &str,
        reach: &mut Reach,
    ) -> io::Result<Value> {
        let own = text_of(&self.private.write(place, text)?);
        let shown = self.shown(place);
        // A script goes to its own folder, even where no entry shows what is in that.
        if let Some(folder) = shown.parent()
            && !folder.starts_with(self.private.path())
        {
            reach.empty_folders.push(folder.to_owned());
        }
        Ok(json!({ "module": module, "own": own, "shown": text_of(&shown) }))
    }

    /// The full level hides the cache from a workspace that holds it, so there they are mounted
    /// here.
    fn add_packages(&self, reach: &mut Reach) -> io::Result<()> {
        let Some(packages) = &self.script.packages else { return Ok(()) };
        let place = WorkPath::ROOT.child("packages");
        let real = packages.folder.canonicalize()?;
        if reach.level == Confinement::Full {
            self.private.make_folders(&place)?;
        } else {
            self.private.link(&place, &text_of(&real))?;
        }
        self.private.link(&WorkPath::ROOT.child("node_modules"), "packages/node_modules")?;
        let grant = Grant::of_host_path(&real, false).ok_or(io::ErrorKind::NotFound)?;
        reach.add(Grant {
            path: self.private.path().join("packages"),
            source: Some(real),
            ..grant
        });
        Ok(())
    }

    /// The interpreter, and its arguments up to the script's own.
    fn command(&self, toolchains: &Toolchains) -> io::Result<Vec<String>> {
        let place = self.place_of(self.main.file)?;
        let start = |name: &str| text_of(&self.private.path().join("start").join(name));
        let own = text_of(&self.private.path().join(place.as_str()));
        let mut words: Vec<String> = match self.main.language {
            // With -S, only its locked packages can be imported.
            Language::Python => vec!["python3".into(), "-S".into(), start("main.py")],
            Language::JavaScript => {
                vec!["node".into(), "--require".into(), start("start.cjs"), own]
            }
            Language::Shell | Language::Rust => {
                let shell = shell_of(&self.main).map_err(io::Error::other)?;
                let name = match self.in_workspace(&place) {
                    Some(path) if path.starts_with(['-', '+']) => format!("./{path}"),
                    Some(path) => path.to_owned(),
                    None => own,
                };
                shell.into_iter().map(String::from).chain([name]).collect()
            }
        };
        let Some(interpreter) = toolchains.interpreter(&words[0]) else {
            return Err(io::Error::other(format!(
                "it needs {}, which is not on your PATH",
                words[0]
            )));
        };
        words[0] = text_of(&interpreter);
        Ok(words)
    }
}
