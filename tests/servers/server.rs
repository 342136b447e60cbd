//! Programs that a test starts on loopback, and that end with it.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::eventually;

/// A port that nothing listens on.
pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A process that is killed when this is dropped.
pub(crate) struct Server(pub(crate) Child);

impl Server {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        )
    }

    /// Starts it, and waits until it listens.
    pub(crate) fn listening(command: &mut Command, port: u16) -> Self {
        let server = Self::start(command);
        // The demo learns its house first, beside the other tests.
        eventually(&format!("{command:?} listens"), 240, || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
