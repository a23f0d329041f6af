//! Places in the two lists that a plan refers to. Each has a type of its own, so that neither can stand for the other.

/// A task's place on the board. It holds only until the files are observed again, while a `TaskKey` lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskIx(pub usize);

/// A node's place among the nodes of the policy, which are in the config's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIx(pub usize);
