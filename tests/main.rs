//! The one integration binary. It drives the public API and the real command, with real components.

#[path = "../xtask/src/fingerprint.rs"]
mod fingerprint;
mod fixture;

mod admission;
mod api;
mod architecture;
mod bad_input;
mod callees;
mod changes;
mod clients;
mod conformance;
mod docs;
mod examples;
mod files;
mod flows;
mod foreign;
mod generalist;
mod installed;
mod javascript;
mod library;
mod like_a_mac;
mod limits;
mod long_way;
mod manual;
mod mcp;
mod mending;
mod model;
mod modes;
mod native;
mod outlasting;
mod outside_tools;
mod preview1;
mod projects;
mod properties;
mod providers;
mod python;
mod recovery;
mod released;
mod released_api;
#[cfg(feature = "worker")]
mod remote;
mod review;
mod runners;
mod scripts;
mod sharing;
mod shell;
mod store;
mod tasks;
mod verdicts;
mod verify;
mod web;
