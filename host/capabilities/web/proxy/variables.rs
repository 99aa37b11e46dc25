//! Leading a command's tools to the proxy, and having them trust the run's authority.

use crate::capabilities::files::workspace::TemporaryFolder;
use crate::rules::path::WorkPath;
use std::io;

/// Node's `fetch`, `http` and `https` read no variable for a proxy before Node 22.21.
const FOR_NODE: &str = include_str!("node-proxy.cjs");

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
const AUTHORITY_VARIABLES: [&str; 10] = [
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PERL_LWP_SSL_CA_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// Fills a folder that commands may read, and gives their variables.
pub fn prepare(
    folder: &TemporaryFolder,
    certificate: &str,
    port: u16,
) -> io::Result<Vec<(String, String)>> {
    let root = WorkPath::ROOT;
    let authority = folder.write(&root.child("authority.crt"), certificate)?.display().to_string();
    let for_wget =
        folder.write(&root.child("wgetrc"), &format!("ca_certificate = {authority}\n"))?;
    let for_node = folder.write(&root.child("node-proxy.cjs"), FOR_NODE)?.display().to_string();

    let mut variables = vec![
        ("WGETRC".to_owned(), for_wget.display().to_string()),
        ("NODE_OPTIONS".to_owned(), format!("--require {}", serde_json::json!(for_node))),
    ];
    for name in PROXY_VARIABLES {
        variables.push((name.to_owned(), format!("http://127.0.0.1:{port}")));
    }
    for name in AUTHORITY_VARIABLES {
        variables.push((name.to_owned(), authority.clone()));
    }
    Ok(variables)
}
