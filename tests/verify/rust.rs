use super::*;
use crate::runners::crate_with;
use serde_json::json;

const SOURCE: &str = "pub fn two() -> String { hex::encode([2]) }
#[test] fn is_two() { assert_eq!(two(), \"02\") }\n";

/// It depends on a crate that the host does too, and so has been downloaded.
fn project() -> Fixture {
    let home = crate_with(SOURCE).file(".gitignore", "target");
    home.sh("printf '\\n[dependencies]\\nhex = \"0.4\"\\n' >> Cargo.toml; cargo generate-lockfile --offline -q");
    committed(home)
}

#[test]
#[ignore = "needs git"]
fn dependencies_are_built_once_and_no_test_can_change_that_build() {
    let home = project();
    let vandal = r#"#[test] fn vandal() {
        let line = "! touch $SUBHARNESS_BUILT/target/planted && touch $CARGO_TARGET_DIR/planted";
        assert!(std::process::Command::new("sh").args(["-c", line]).status().unwrap().success());
    }"#;
    home.write("src/lib.rs", format!("{SOURCE}{vandal}"));
    home.write("src/unused.rs", "");

    assert_eq!(verify(&home).exits(0).json["not_loaded"], json!(["src/unused.rs"]));

    let kept = home.sh("find ../home/cache -name '*.rlib' -o -name planted");
    assert!(kept.lines().count() == 1 && kept.contains("libhex-"), "{kept}");
    let broken = after(&home, "echo broken >> src/lib.rs", "evidence_red");
    let printed = broken.json["detail"].as_str().unwrap();
    assert!(printed.contains("Compiling small") && !printed.contains("Compiling hex"), "{printed}");
}

#[test]
#[ignore = "needs git"]
fn a_stale_lockfile_is_no_fail_and_a_missing_component_is_no_obstacle() {
    let home = project();
    let bump = "sed -i s/0.1.0/0.2.0/ Cargo.toml";

    after(&home, bump, "evidence_unavailable").says("cargo fetch");
    after(&home, &format!("{bump} Cargo.lock"), "pass");
    after(
        &home,
        "printf '[toolchain]\\ncomponents = [\"rustc-dev\"]' > rust-toolchain.toml",
        "pass",
    );
}

#[test]
#[ignore = "needs git"]
fn the_base_is_compared_although_its_dependencies_were_never_downloaded() {
    let source = format!("{SOURCE}#[test] #[ignore] fn slow() {{}}");
    let home = crate_with(&source).file(".gitignore", "target\nCargo.lock");
    home.sh("printf '\\n[dependencies]\\nhex = \"99\"\\n' >> Cargo.toml");
    let home = committed(home);

    after(&home, "sed -i s/99/0.4/ Cargo.toml", "pass");
    after(&home, "true", "evidence_unavailable");
}
