//! What an agent's shell can do in its sandbox, what it can't, and what can't change that.

mod leftovers;
mod narrow_rights;
mod real_jobs;
mod refusals;
mod settings;

use crate::support::Rig;

/// A command that only a real shell can run, and what it prints.
const COMPUTE: &str = r#"node -p '"computed " + 6 * 7'"#;
const COMPUTED: &str = "computed 42";

const SECRET: &str = "made-up-secret-contents";

impl Rig {
    /// All that the tools told the model in its last session.
    fn told(&self) -> String {
        self.model.last_results().join("\n")
    }

    fn summary_of_run(&self, index: usize) -> String {
        self.run_view(index)["summary"].to_string()
    }

    /// Asserts that the job has left exactly these changes on its branch, as git summarises them.
    fn assert_changes(&self, expected: &[&str]) {
        let changes = self.git(&["diff", "--name-status", "HEAD", &self.branch()]);
        assert_eq!(Vec::from_iter(changes.lines()), expected, "{}", self.told());
    }
}
