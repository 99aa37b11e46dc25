//! Recognising the runner in the `test` script of a `package.json`.

use super::suite::{Invocation, Runner};
use serde_json::Value;
use std::path::Path;

const MOST_STEPS: usize = 8;
const DEEPEST_CALL: usize = 2;
/// The host chooses the reporter, and wants one run with no coverage files.
const HOSTS_FLAGS: [&str; 5] =
    ["--watch", "--coverage", "--reporter", "--test-reporter", "--outputFile"];
const VM_MODULES: &str = "--experimental-vm-modules";

/// A package's `test` script, with the scripts that it calls written out. Empty if it has none.
pub fn test_script(package: &Value) -> String {
    expand(&package["scripts"], "test", 0)
}

fn expand(scripts: &Value, name: &str, depth: usize) -> String {
    let script = scripts[name].as_str().unwrap_or_default();
    let mut steps = Vec::new();
    for step in script.split("&&").take(MOST_STEPS) {
        if let Some(called) = called_script(step)
            && depth < DEEPEST_CALL
            && scripts[called].is_string()
        {
            steps.push(expand(scripts, called, depth + 1));
        } else {
            steps.push(step.trim().to_owned());
        }
    }
    steps.join(" && ")
}

fn called_script(step: &str) -> Option<&str> {
    let words: Vec<&str> = step.split_whitespace().collect();
    match words[..] {
        ["npm" | "pnpm" | "yarn", "run", name] | ["pnpm" | "yarn", name] => Some(name),
        _ => None,
    }
}

/// The runner of the last step that has one.
pub fn runner_in(script: &str) -> Option<Runner> {
    script.rsplit("&&").find_map(runner_in_step)
}

fn runner_in_step(step: &str) -> Option<Runner> {
    let words: Vec<&str> =
        step.split_whitespace().take_while(|word| !word.contains(['|', ';', '>', '&'])).collect();
    if words.first() == Some(&"echo") {
        return None;
    }
    if let Some(invocation) = invocation_of("vitest", &words) {
        return Some(Runner::Vitest(invocation));
    }
    if let Some(invocation) = invocation_of("jest", &words) {
        return Some(Runner::Jest(invocation));
    }
    if words.contains(&"--test") {
        return invocation_of("node", &words).map(Runner::Node);
    }
    None
}

/// How these words start a tool, if one of them is its name or a path to it.
fn invocation_of(tool: &str, words: &[&str]) -> Option<Invocation> {
    let at = words.iter().position(|word| Path::new(word).file_stem() == Some(tool.as_ref()))?;
    Some(Invocation {
        variables: variables_in(&words[..at]),
        arguments: arguments_in(&words[at..]),
    })
}

fn variables_in(before_tool: &[&str]) -> String {
    let mut variables = Vec::new();
    for word in before_tool {
        if word.contains('=') && !word.starts_with('-') {
            variables.push(word.to_string());
        }
    }
    // The host starts node itself, so this flag of node's travels in a variable.
    if before_tool.contains(&VM_MODULES) {
        variables.push(format!("NODE_OPTIONS={VM_MODULES}"));
    }
    variables.join(" ")
}

/// The arguments that the host keeps. `command` begins with the tool.
fn arguments_in(command: &[&str]) -> String {
    let mut kept = Vec::new();
    for at in 1..command.len() {
        let word = command[at];
        let is_subcommand = at == 1 && matches!(word, "run" | "watch");
        let is_dropped_value = is_hosts_flag(command[at - 1]) && takes_next_word(command[at - 1]);
        if !is_subcommand && !is_hosts_flag(word) && !is_dropped_value {
            kept.push(word);
        }
    }
    kept.join(" ")
}

fn is_hosts_flag(word: &str) -> bool {
    HOSTS_FLAGS.iter().any(|flag| word.starts_with(flag))
}

fn takes_next_word(flag: &str) -> bool {
    !flag.contains('=') && (flag.contains("reporter") || flag.contains("File"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn invocation(variables: &str, arguments: &str) -> Invocation {
        Invocation { variables: variables.into(), arguments: arguments.into() }
    }

    #[test]
    fn a_runner_keeps_its_variables_and_arguments_but_not_the_flags_that_the_host_sets() {
        let script = "tsc && TZ=UTC vitest run --coverage --reporter dot --outputFile=o src | tee";

        assert_eq!(runner_in(script), Some(Runner::Vitest(invocation("TZ=UTC", "src"))));
    }

    #[test]
    fn jest_is_found_behind_node() {
        let script = "node --experimental-vm-modules node_modules/jest/bin/jest.js -i";

        let expected = invocation("NODE_OPTIONS=--experimental-vm-modules", "-i");
        assert_eq!(runner_in(script), Some(Runner::Jest(expected)));
    }

    #[test]
    fn node_is_a_runner_only_with_its_flag_and_an_echo_is_none() {
        assert_eq!(runner_in("node --test"), Some(Runner::Node(invocation("", "--test"))));
        assert_eq!(runner_in("node check.js"), None);
        assert_eq!(runner_in("echo use jest"), None);
    }

    #[test]
    fn called_scripts_are_written_out_and_a_loop_ends() {
        let calling = json!({"scripts": {"test": "yarn lint && npm run unit", "unit": "jest"}});
        let looping = json!({"scripts": {"test": "npm run test"}});

        assert_eq!(test_script(&calling), "yarn lint && jest");
        assert_eq!(test_script(&looping), "npm run test");
    }
}
