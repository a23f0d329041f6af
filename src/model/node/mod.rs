//! What is known of the nodes: whether they can be reached, what keeps them from working, and what
//! they have spent.

pub mod health;
pub mod status;
pub mod trouble;
