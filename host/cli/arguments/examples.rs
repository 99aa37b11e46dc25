//! What `--help` ends with.

pub const OVERVIEW: &str = "\
Examples:
  subharness run job.py --allow read:docs    run a script with that one folder
  subharness adopt job.py                    find out what it needs, and write that down
  subharness run job.py --preview            see what it would change; nothing is changed
  subharness undo last                       put back the files that the last run changed
  subharness help run                        the flags of one command

Exit status: 0 done, 1 error, 2 incomplete, 3 a limit stopped it, 4 it needed an answer,
5 no pass, 130 cancelled";

pub const RUN: &str = "\
Examples:
  subharness run todo --dir ~/src/project --yes
  subharness run changelog --input '{\"version\": \"1.2\"}' --approve always --json
  subharness run report.py --allow read:data --with pyyaml -- data/config.yaml
  subharness run tidy.py --preview && subharness apply last
  subharness run tool.wasm --allow read:docs --allow web:example.com -- --verbose";

pub const FLOW: &str = r#"Example:
  echo '[{"subject": "todo", "input": {}, "keep": false},
         {"subject": "triage.py", "input": {"notes": {"$prev": "/notes"}}}]' | subharness flow -"#;

pub const SHARING: &str = "\
Examples:
  subharness push job.py registry.example.com/team/job:1.0 --sign
  subharness pull registry.example.com/team/job:1.0";

pub const WORKER: &str = "\
Examples:
  subharness worker jobs --dir /srv/data --allow read --allow write:out
  subharness run job.py --remote jobs";

pub const TEST: &str = "\
Examples:
  subharness test                                  run the cases in ./cases
  subharness test job.py                           run the cases in job.cases
  subharness test job.py --save last --expect-done keep a closer look as a case to make pass";

pub const MEND: &str = "\
Examples:
  subharness mend report                      have the model write a repair
  subharness mend report --candidate fix.py   judge your own, with no model
  subharness approve report                   read the proposal, and put it to use";

pub const MCP: &str = "\
Examples:
  subharness mcp --dir ~/src/project
  subharness mcp --dir . --allow read --allow write:out   also run an agent's scripts, inside that";
