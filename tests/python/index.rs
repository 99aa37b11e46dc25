//! A package index of a test's own: a folder of wheels.

use crate::fixture::*;
use std::io::{Cursor, Write};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// pip looks nowhere else.
pub fn with_index(home: Fixture) -> Fixture {
    let folder = home.absolute("../index");
    home.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", &folder)
}

pub struct Wheel<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub tag: &'a str,
    pub requires: &'a [&'a str],
    pub files: &'a [(&'a str, &'a str)],
}

impl<'a> Wheel<'a> {
    pub fn of(name: &'a str, files: &'a [(&'a str, &'a str)]) -> Self {
        Self { name, version: "1", tag: "py3-none-any", requires: &[], files }
    }

    pub fn publish(&self, home: &Fixture) {
        self.publish_with(home, |_| ());
    }

    pub fn publish_with(&self, home: &Fixture, more: impl FnOnce(&mut ZipWriter<Cursor<Vec<u8>>>)) {
        let Self { name, version, tag, .. } = self;
        let mut metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        for requirement in self.requires {
            metadata += &format!("Requires-Dist: {requirement}\n");
        }
        let mut wheel = ZipWriter::new(Cursor::new(Vec::new()));
        let mut add = |path: &str, text: &str| {
            wheel.start_file(path, SimpleFileOptions::default()).unwrap();
            wheel.write_all(text.as_bytes()).unwrap();
        };
        let folder = format!("{name}-{version}.dist-info");
        add(&format!("{folder}/METADATA"), &metadata);
        add(&format!("{folder}/WHEEL"), &format!("Wheel-Version: 1.0\nTag: {tag}\n"));
        add(&format!("{folder}/RECORD"), "");
        for (path, text) in self.files {
            add(path, text);
        }
        more(&mut wheel);
        let file = format!("../index/{name}-{version}-{tag}.whl");
        home.write(&file, wheel.finish().unwrap().into_inner());
    }
}
