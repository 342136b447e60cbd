//! What is stored of the simulator.

pub(crate) mod cause;
pub(crate) mod companion;
pub(crate) mod hold;
pub(crate) mod network;
pub(crate) mod response;

pub(crate) use cause::{Bend, Cause, GROUP, MEMORIES, Tap};
pub(crate) use companion::Companion;
pub(crate) use hold::{Draw, Hold};
pub(crate) use network::Network;
pub(crate) use response::{Law, Response, Use};
