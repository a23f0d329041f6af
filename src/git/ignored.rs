//! Asks whether git ignores a file.

use std::path::Path;

use super::{Repository, Result};

impl Repository {
    /// Whether the file exists, is not tracked, and matches a rule to ignore it.
    pub async fn ignores(&self, file: &Path) -> Result<bool> {
        let call = self.git("ls-files -z --others --ignored --exclude-standard --");
        let listed = call
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args([file])
            .fields()
            .await?;
        Ok(!listed.is_empty())
    }
}
