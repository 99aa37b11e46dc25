//! The first page of `--help`, which has the commands by job. clap has one heading for them all.

use super::Arguments;
use clap::{Command, CommandFactory};

const JOBS: [(&str, &[&str]); 8] = [
    ("Start here", &["run", "adopt", "approve", "undo", "doctor"]),
    ("Changes and past runs", &["apply", "show", "tasks", "replay"]),
    (
        "Saved programs",
        &[
            "save", "list", "inspect", "diff", "revoke", "reject", "rollback", "remove", "mend",
            "evidence",
        ],
    ),
    ("Writing programs", &["lock", "new", "build", "test", "pack", "wit"]),
    ("Tests and verdicts", &["verify", "receipt", "digest", "review"]),
    ("Agents and longer jobs", &["mcp", "flow", "spawn", "attach", "cancel"]),
    ("Other machines", &["push", "pull", "worker", "answer"]),
    ("This install", &["setup", "conformance", "completions", "man"]),
];

/// The parser with that page. Laying it out takes time, so only words that did not parse get it.
pub fn command_with_overview() -> Command {
    let command = Arguments::command();
    let heading = *command.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (job, names) in JOBS {
        let mut group = Command::new(job).disable_help_subcommand(true);
        for (place, &name) in names.iter().enumerate() {
            let Some(listed) = command.find_subcommand(name) else { continue };
            let about = listed.get_about().cloned().unwrap_or_default();
            group = group.subcommand(Command::new(name).about(about).display_order(place));
        }
        let lines = group.help_template("{subcommands}").render_help();
        template += &format!("{heading}{job}:{heading:#}\n{}\n", lines.ansi());
    }
    template += &format!("{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_stands_under_exactly_one_job() {
        let command = Arguments::command();
        let shown = command.get_subcommands().filter(|one| !one.is_hide_set());
        let mut shown: Vec<&str> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<&str> = JOBS.iter().flat_map(|(_, names)| names.to_vec()).collect();

        shown.sort();
        grouped.sort();

        assert_eq!(grouped, shown);
    }
}
