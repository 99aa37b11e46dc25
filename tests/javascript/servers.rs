//! Starts `servers.mjs`, whose replies can be bytes, slow or broken.

use crate::fixture::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

pub struct NodeServer {
    process: Child,
    address: String,
}

impl NodeServer {
    /// As a registry, it serves the tarballs in `../registry`.
    pub fn start(home: &Fixture) -> Self {
        let mut node = home.process("node");
        node.arg(root().join("tests/javascript/servers.mjs")).arg(home.path("../registry"));
        let mut process = node.stderr(Stdio::inherit()).spawn().unwrap();
        let address =
            BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn entry(&self) -> String {
        format!("web:{}", self.address)
    }
}

impl Drop for NodeServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
