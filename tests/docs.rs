//! The examples in the docs. Each program there is followed by a case, which is run here.

use crate::fixture::*;

/// Each fenced block's language and text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(root().join(page)).unwrap();
    let block = |block: &str| {
        block.split_once('\n').map(|(kind, body)| (kind.to_owned(), format!("{body}\n")))
    };
    text.split("\n```").skip(1).step_by(2).filter_map(block).collect()
}

fn case_after(blocks: &[(String, String)], at: usize) -> &str {
    &blocks[at..].iter().find(|(kind, _)| kind == "json").expect("a case after each program").1
}

#[test]
#[ignore = "needs Python and Node.js"]
fn each_script_passes_its_case() {
    for (page, scripts) in [
        ("docs/reference/python.md", 2),
        ("docs/reference/javascript.md", 2),
        ("docs/guides/agents.md", 2),
        ("docs/guides/projects.md", 1),
    ] {
        let (blocks, mut ran) = (blocks(page), 0);
        for (at, (kind, source)) in
            blocks.iter().enumerate().filter(|(_, (_, source))| source.contains("/// subharness"))
        {
            let file = if kind == "python" { "job.py" } else { "job.js" };
            let home = Fixture::new()
                .scripting()
                .file(file, source)
                .file("job.cases/a.json", case_after(&blocks, at));
            home.command(&["test", file]).run().exits(0);
            ran += 1;
        }
        assert_eq!(ran, scripts, "{page}");
    }
}

#[test]
#[ignore = "downloads packages"]
fn the_rust_example_passes_its_case() {
    let home = crate::projects::workshop();
    let blocks = blocks("docs/reference/rust.md");
    let first = |wanted: &str| &blocks.iter().find(|(kind, _)| kind == wanted).unwrap().1;
    home.command(&["new", "job", "--lang", "rust"]).run().exits(0);
    // The projects of other tests share its build folder.
    home.write("job/Cargo.toml", home.read("job/Cargo.toml").replace("\"program\"", "\"guide\""));
    for (file, kind) in
        [("subharness.toml", "toml"), ("src/lib.rs", "rust"), ("cases/greets.json", "json")]
    {
        home.write(&format!("job/{file}"), first(kind));
    }
    home.command(&["build", "job"]).run().exits(0);
    home.command(&["test", "job"]).run().exits(0);
}

#[test]
fn the_manifest_and_the_settings_are_read() {
    subharness::Manifest::parse("the docs", &blocks("docs/reference/manifest.md")[0].1).unwrap();
    let purpose =
        blocks("docs/reference/mending.md").into_iter().find(|(kind, _)| kind == "toml").unwrap().1;
    assert!(
        subharness::Program::from_bytes("total.toml", purpose.into_bytes()).unwrap().has_no_code()
    );
    Fixture::new()
        .config(&blocks("docs/reference/settings.md")[0].1)
        .json(&["doctor"])
        .exits(0)
        .says("qwen3");
}

#[test]
fn each_command_limit_and_interface_is_in_its_page() {
    let page =
        |name: &str| std::fs::read_to_string(root().join("docs/reference").join(name)).unwrap();
    let help = Fixture::new().command(&["--help"]).run().stdout;
    let listed = help.split("Options:").next().unwrap().lines();
    let commands = listed.filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    let commands: Vec<_> = commands.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"run") && commands.contains(&"man"), "{help}");
    for command in commands {
        assert!(page("command.md").contains(&format!("`{command}")), "{command}");
    }
    for limit in subharness::Limit::ALL {
        let default = limit.show(subharness::Limits::default().get(*limit));
        assert!(page("limits.md").contains(&format!("| `{limit}` | {default}")), "{limit}");
    }
    let lines = subharness::Host::WIT.iter().flat_map(|(_, text)| text.lines());
    for interface in lines.filter_map(|line| line.strip_prefix("interface ")?.strip_suffix(" {")) {
        assert!(page("wit.md").contains(&format!("`{interface}`")), "{interface}");
    }
}
