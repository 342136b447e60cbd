//! Who made a change, as far as the context that Home Assistant stores with it can tell.

use gemelo_series::Cause;
use rustc_hash::FxHashSet;

pub(super) type ContextId = [u8; 16];

/// The context of one state.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub(super) id: Option<ContextId>,
    pub(super) has_user: bool,
    pub(super) has_parent: bool,
}

impl Context {
    /// The cause of a real change of state, given the context of the entity's change before it.
    ///
    /// An entity keeps a command's context for five seconds. A switch that changes again under the same context
    /// was therefore switched back by something else, most likely a hand.
    pub(super) fn cause(self, before: Self, is_switch: bool, automations: &FxHashSet<ContextId>) -> Cause {
        match self.id {
            Some(id) if is_switch && before.id == Some(id) => Cause::Override,
            Some(id) if automations.contains(&id) => Cause::Automation,
            _ if self.has_user => Cause::User,
            _ if self.has_parent => Cause::Logic,
            _ => Cause::Device,
        }
    }
}
