//! Reading the `test` script of a `package.json`, to name its runner and its other steps. Nothing
//! here decides what runs: npm does.

use super::suite::Runner;
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::test_runs::read::read_bytes;
use crate::rules::json;
use crate::rules::text::shorten;
use serde_json::Value;
use std::path::Path;

const MOST_STEPS: usize = 64;
const DEEPEST_CALL: usize = 4;
/// Part of the `test` script that `npm init` writes.
const NPM_PLACEHOLDER: &str = "no test specified";

/// Its steps, with `pretest`, `posttest` and the scripts that they call written out.
pub struct TestScript(Vec<String>);

/// A `package.json` that cannot be read counts as empty.
pub fn read_package(files: &Overlay, folder: &Path) -> Value {
    let bytes = read_bytes(files, &folder.join("package.json")).unwrap_or_default();
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    json::parse("package.json", &text).unwrap_or_default()
}

impl TestScript {
    pub fn of(files: &Overlay, folder: &Path) -> Option<Self> {
        Self::among(&read_package(files, folder)["scripts"])
    }

    fn among(scripts: &Value) -> Option<Self> {
        let text = scripts["test"].as_str()?;
        if text.trim().is_empty() || text.contains(NPM_PLACEHOLDER) {
            return None;
        }
        let mut script = Self(Vec::new());
        script.add(scripts, "test", 0);
        Some(script)
    }

    fn add(&mut self, scripts: &Value, name: &str, depth: usize) {
        for name in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            let text = scripts[name].as_str().unwrap_or_default();
            for step in text.split("&&").take(MOST_STEPS).map(str::trim) {
                if step.is_empty() || self.0.len() >= MOST_STEPS {
                    continue;
                }
                match called_script(step) {
                    Some(called) if depth < DEEPEST_CALL && scripts[called].is_string() => {
                        self.add(scripts, called, depth + 1);
                    }
                    _ => self.0.push(shorten(step, 1000).into()),
                }
            }
        }
    }

    /// The first that it names, or else the script itself.
    pub fn runner(&self) -> Runner {
        let named = self.0.iter().find_map(|step| runner_in(step));
        named.unwrap_or_else(|| Runner::Unknown(self.0.join(" && ")))
    }

    pub fn into_steps(self) -> Vec<String> {
        self.0
    }

    pub fn steps_with_no_runner(&self) -> Vec<String> {
        self.0.iter().filter(|step| runner_in(step).is_none()).cloned().collect()
    }

    /// Whether all that it does is to run its members' own scripts, through a tool that may answer
    /// from a cache or want the network.
    pub fn only_hands_on(&self) -> bool {
        self.0.iter().all(|step| {
            let words: Vec<&str> = step.split_whitespace().collect();
            let is_for_members = match words[..] {
                ["turbo" | "nx" | "lerna", ..] | ["yarn", "workspaces", ..] => true,
                ["pnpm", ..] => words.contains(&"-r") || words.contains(&"--recursive"),
                _ => false,
            };
            is_for_members && words.iter().any(|word| word.ends_with("test"))
        })
    }
}

fn called_script(step: &str) -> Option<&str> {
    let words: Vec<&str> = step.split_whitespace().skip_while(|word| word.contains('=')).collect();
    match words[..] {
        ["npm" | "pnpm" | "yarn", "run" | "run-script", name, ..] => Some(name),
        ["pnpm" | "yarn", name, ..] => Some(name),
        _ => None,
    }
}

fn runner_in(step: &str) -> Option<Runner> {
    let words: Vec<&str> = step.split_whitespace().collect();
    if matches!(words[..], ["echo" | "rm" | "cd" | "rimraf" | "mkdir", ..]) {
        return None;
    }
    for word in &words {
        let is_a_command = !word.contains(['/', '.']) || word.contains("bin/");
        let name = Path::new(word).file_stem().unwrap_or_default();
        match name.to_str() {
            Some("jest") if is_a_command => return Some(Runner::Jest {}),
            Some("vitest") if is_a_command => return Some(Runner::Vitest {}),
            Some("mocha" | "_mocha") if is_a_command => return Some(Runner::Mocha {}),
            Some("ava") if is_a_command => return Some(Runner::Ava {}),
            Some("--test") if words.contains(&"node") || words.contains(&"tsx") => {
                return Some(Runner::Node {});
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn script(scripts: Value) -> TestScript {
        TestScript::among(&scripts).unwrap()
    }

    #[test]
    fn a_runner_is_known_behind_variables_and_other_tools() {
        let behind_node = "node --experimental-vm-modules node_modules/jest/bin/jest.js -i";

        assert_eq!(runner_in("TZ=UTC vitest run | tee"), Some(Runner::Vitest {}));
        assert_eq!(runner_in(behind_node), Some(Runner::Jest {}));
        assert_eq!(runner_in("nyc --reporter text mocha"), Some(Runner::Mocha {}));
        assert_eq!(runner_in("c8 node --test"), Some(Runner::Node {}));
        for step in ["node check.js", "echo use jest", "eslint jest.js", "tsc -p test/ava"] {
            assert_eq!(runner_in(step), None, "{step}");
        }
    }

    #[test]
    fn called_scripts_are_written_out_and_a_loop_ends() {
        let calling = script(json!({
            "pretest": "tsc",
            "test": "yarn lint && TZ=UTC npm run unit && node e2e.js",
            "unit": "jest",
        }));
        let looping = script(json!({"test": "npm run test"}));

        assert_eq!(calling.runner(), Runner::Jest {});
        assert_eq!(calling.steps_with_no_runner(), ["tsc", "yarn lint", "node e2e.js"]);
        assert_eq!(looping.runner(), Runner::Unknown("npm run test".into()));
    }

    #[test]
    fn a_script_with_a_step_of_its_own_does_more_than_hand_on() {
        assert!(script(json!({"test": "turbo run test"})).only_hands_on());
        assert!(!script(json!({"test": "tsc && turbo run test"})).only_hands_on());
        assert!(!script(json!({"test": "pnpm -r build && pnpm -r test"})).only_hands_on());
    }
}
