//! Codelets, memories and the node that runs them: section 2 of *Building a Cognitive Twin Using a Distributed
//! Cognitive System and an Evolution Strategy*. It knows nothing of twins.
//!
//! A [`Codelet`] repeats one small job, and exchanges data only through [`Memory`] objects. It wakes when an input
//! changes, or on a timer. A [`Node`] starts, watches and restarts codelets. It can run a folder of the Distributed
//! Cognitive Toolkit ([`dct`]), [`serve`] that toolkit's routes, and share codelets with other nodes ([`Cluster`]).
//!
//! ```
//! use gemelo_codelets::{Fields, Node, Step};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let node = Node::new()?;
//! node.add("doubler", Fields::wired(&["number"], &["double"]), || {
//!     |step: &mut Step| {
//!         if let Some(number) = step.input("number").as_f64() {
//!             step.output("double", 2.0 * number);
//!         }
//!         Ok(())
//!     }
//! })?;
//!
//! node.memory("number")?.set(21.into()).await?;
//! assert_eq!(node.memory("double")?.wait(Default::default()).await?.value(), 42.0);
//! node.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod backoff;
mod cluster;
mod codelet;
pub mod dct;
mod error;
mod fields;
mod json;
pub mod memory;
mod node;
mod server;

pub use backoff::Backoff;
pub use cluster::Cluster;
pub use codelet::{Codelet, Failure, Step};
pub use error::{Error, redacted};
pub use fields::{Fields, Reference, Wake};
pub use memory::{Memory, Object, Snapshot};
pub use node::{Health, Node, Status};
pub use server::{Access, Client, Listener, serve};
