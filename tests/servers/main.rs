//! The `gemelo` command against real servers. `.ci/run` installs and starts them, and then runs these tests.

mod automations;
mod browser;
mod cluster;
#[path = "../../crates/codelets/tests/codelets/contract.rs"]
mod contract;
mod dct;
#[path = "../folder/mod.rs"]
mod folder;
mod guide;
mod hub;
mod live;
mod media;
mod memories;
mod pages;
mod server;

use std::time::{Duration, Instant};

use folder::Folder;

/// A setting that `.ci/servers` gives.
fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run `eval \"$(.ci/servers start)\"` first"))
}

/// Waits for something that a server or another process does.
#[track_caller]
fn eventually(what: &str, seconds: u64, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(
            start.elapsed().as_secs() < seconds,
            "after {seconds} s, still not so: {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}
