//! Runs the merge check on a node.

use std::time::Duration;

use super::protocol::merge_check::{Checkout, Invocation, MergeQuery, MergeReport};
use crate::node::Node;

/// The script may have to fetch first.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Asks a checkout on `node` about its branches. If it can't be asked, the report has no replies.
///
/// `last` is the previous query to this checkout, and `seen` is [`MergeReport::seen`] of its
/// report. While the checkout's branches have not moved, repeated questions are skipped.
pub fn ask(
    node: Node,
    checkout: Checkout,
    query: MergeQuery,
    last: &MergeQuery,
    seen: &str,
) -> impl Future<Output = MergeReport> + use<> {
    let Invocation { command, input } = query.invocation(&checkout, last, seen);
    async move {
        let directory = &checkout.directory;
        let output = node.exec(&command, directory, input.as_bytes(), TIMEOUT);
        let answer = match output.await {
            Ok(output) => String::from_utf8_lossy(&output.stdout).into_owned(),
            Err(error) => {
                tracing::debug!("no merge check of {directory}: {error}");
                String::new()
            }
        };
        MergeReport {
            checkout,
            query,
            answer,
        }
    }
}
