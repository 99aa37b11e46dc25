//! How the survey is linked.

fn main() {
    // The host interprets it as a core module.
    println!("cargo::rustc-link-arg=--skip-wit-component");
}
