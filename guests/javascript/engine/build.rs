//! How the engine is linked.

fn main() {
    // The host makes the component, once the library is in it.
    println!("cargo::rustc-link-arg=--skip-wit-component");
    println!("cargo::rustc-link-arg=--wrap=localtime_r");
    println!("cargo::rustc-link-arg=--wrap=getentropy");
    println!("cargo::rustc-link-arg=--wrap=fmod");
    println!("cargo::rustc-link-arg=--wrap=js_atod");
    // Room above the engine's own limit, for code that does not check it.
    println!("cargo::rustc-link-arg=-zstack-size={}", 4 << 20);
}
