//! What the text of an import names. The runtime's loader reads it in the same way.

use crate::rules::path::joined;

/// Node's modules that need no `node:` before them.
const NODE_MODULES: [&str; 42] = [
    "assert",
    "async_hooks",
    "buffer",
    "child_process",
    "cluster",
    "console",
    "constants",
    "crypto",
    "dgram",
    "diagnostics_channel",
    "dns",
    "domain",
    "events",
    "fs",
    "http",
    "http2",
    "https",
    "inspector",
    "module",
    "net",
    "os",
    "path",
    "perf_hooks",
    "process",
    "punycode",
    "querystring",
    "readline",
    "repl",
    "stream",
    "string_decoder",
    "sys",
    "timers",
    "tls",
    "trace_events",
    "tty",
    "url",
    "util",
    "v8",
    "vm",
    "wasi",
    "worker_threads",
    "zlib",
];
/// In the order in which they are tried.
pub const EXTENSIONS: [&str; 7] = ["js", "ts", "json", "mjs", "mts", "cjs", "cts"];

#[derive(Debug, PartialEq)]
pub enum Specifier<'a> {
    /// One of Node's modules, or the SDK.
    Provided,
    Relative(&'a str),
    /// A bare name, such as `@scope/a` in `@scope/a/file.js`.
    Package(&'a str),
    /// The name and any version after `npm:`.
    Npm(&'a str),
    /// A URL, an absolute path, or an alias.
    Other,
}

/// The part that is a package's name, with any version.
fn package_in(text: &str) -> &str {
    let slashes_in_name = usize::from(text.starts_with('@'));
    match text.match_indices('/').nth(slashes_in_name) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

impl<'a> Specifier<'a> {
    pub fn of(text: &'a str) -> Self {
        if matches!(text.split('/').next(), Some("." | "..")) {
            return Self::Relative(text);
        }
        if let Some(rest) = text.strip_prefix("npm:") {
            return Self::Npm(package_in(rest.trim_start_matches('/')));
        }
        let name = package_in(text);
        // With a last slash, as in `buffer/`, the name is a package's.
        let is_nodes = NODE_MODULES.contains(&name) && !text.ends_with('/');
        if is_nodes || text.starts_with("node:") || name == "subharness" {
            return Self::Provided;
        }
        if name.is_empty()
            || name.contains(':')
            || name.starts_with(['#', '~'])
            || name.starts_with("@/")
        {
            return Self::Other;
        }
        Self::Package(name)
    }
}

/// The files that a relative specifier may mean, from the script's folder. TypeScript's `a.ts` is
/// imported as `a.js`.
pub fn candidates(importer: &str, specifier: &str) -> Vec<String> {
    let folder = importer.rsplit_once('/').map_or("", |(folder, _)| folder);
    let path = joined(folder, specifier);
    let mut files = Vec::new();
    if !matches!(specifier.rsplit('/').next(), Some("" | "." | "..")) {
        files.push(path.clone());
        files.extend(path.strip_suffix("js").map(|stem| format!("{stem}ts")));
        files.extend(EXTENSIONS.map(|extension| format!("{path}.{extension}")));
    }
    let index = joined(&path, "index");
    files.extend(EXTENSIONS.map(|extension| format!("{index}.{extension}")));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_specifier_is_told_from_the_others() {
        for (text, kind) in [
            ("fs/promises", Specifier::Provided),
            ("node:test", Specifier::Provided),
            ("buffer/", Specifier::Package("buffer")),
            ("@a/b/c.js", Specifier::Package("@a/b")),
            ("npm:@a/b@^1/c", Specifier::Npm("@a/b@^1")),
            ("..", Specifier::Relative("..")),
            ("/etc/a.json", Specifier::Other),
            ("https://example.com/a.js", Specifier::Other),
            ("@/lib", Specifier::Other),
        ] {
            assert_eq!(Specifier::of(text), kind, "{text}");
        }
    }

    #[test]
    fn a_relative_specifier_starts_from_its_importers_folder() {
        assert_eq!(candidates("lib/a.ts", "../../b.js")[..2], ["../b.js", "../b.ts"]);
        assert_eq!(candidates("a.js", ".")[0], "index.js");
    }
}
