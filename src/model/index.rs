//! Indexes into the two lists that a plan refers to. Each has its own type, so that they cannot be
//! mixed up.

/// A task's index on the board. It is valid only until the files are observed again, whereas a
/// `TaskKey` lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskIx(pub usize);

/// A node's index among the nodes of the policy, which are in the config's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIx(pub usize);
