//! What an agent may do in one run.

/// What an agent may do in one run, besides reading and reporting.
#[derive(Clone, Debug, Default)]
pub struct Permissions<'a> {
    pub may_edit: bool,
    /// The commands that it may run.
    pub checks: Vec<&'a [String]>,
    /// More folders that its commands may write to. `~/` is the node's home folder.
    pub writable: &'a [String],
    /// The most dollars that it may spend.
    pub allowance: Option<f64>,
}
