//! Node folders of the Distributed Cognitive Toolkit: running one as it is, and making a new one.

mod folder;
mod layout;
mod param;
mod template;

pub use folder::Folder;
pub(crate) use folder::REDIS;
pub(crate) use layout::Layout;
pub use template::create;
