//! `gemelo run` with Mosquitto, Home Assistant, a camera and NATS.

mod broker;
mod forecasts;
mod home;

use std::process::Command;

use reqwest::blocking::Client;
use serde_json::Value;

use crate::server::{Server, free_port};
use crate::{Folder, eventually};

/// A running twin, and its API.
pub(crate) struct Running {
    pub(crate) address: String,
    client: Client,
    _process: Server,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let port = free_port();
        let running = Self {
            _process: Server::listening(
                command.args(["--listen", &format!("127.0.0.1:{port}")]),
                port,
            ),
            address: format!("http://127.0.0.1:{port}"),
            client: Client::builder().no_proxy().build().unwrap(),
        };
        assert_eq!(running.get("/health")["ready"], true);
        running
    }

    pub(crate) fn get(&self, path: &str) -> Value {
        self.client
            .get(format!("{}{path}", self.address))
            .send()
            .unwrap()
            .json()
            .unwrap()
    }

    pub(crate) fn post(&self, path: &str, body: Value) {
        self.client
            .post(format!("{}{path}", self.address))
            .json(&body)
            .send()
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    /// Waits until a connection works.
    #[track_caller]
    fn with(self, part: &str) -> Self {
        eventually(part, 90, || {
            self.get("/api/status")["parts"]
                .get(part)
                .is_some_and(Value::is_null)
        });
        self
    }

    fn value(&self, signal: &str) -> Value {
        self.get("/api/values")[signal].clone()
    }
}

/// A signal's values in the store.
fn stored(folder: &Folder, signal: &str) -> Vec<f64> {
    let history =
        gemelo::read(&[folder.path("gemelo-data")], &gemelo::Config::default()).unwrap_or_default();
    history
        .get(signal)
        .map(|series| series.values.clone())
        .unwrap_or_default()
}

#[test]
#[ignore = "needs ffmpeg and MediaMTX"]
fn a_camera_that_drops_is_a_signal_and_is_taken_up_again() {
    let folder = Folder::new();
    let port = free_port();
    let camera = crate::media::camera(&folder, port);
    let twin = Running::start(&mut folder.process(&format!(
        "run --camera porch=rtsp://admin:s3cret@127.0.0.1:{port}/porch"
    )));
    eventually("it sees", 60, || {
        twin.value("porch/motion")["value"].is_number()
    });
    drop(camera);
    eventually("it misses the camera", 60, || {
        twin.value("porch/connected")["value"] == 0.0
    });
    assert!(!twin.get("/api/status").to_string().contains("s3cret"));
    let _camera = crate::media::camera(&folder, port);
    eventually("it sees again", 90, || {
        twin.value("porch/connected")["value"] == 1.0
    });
}
