//! Has one side pack the commits that the other lacks, and carries the pack over in chunks.

use super::side::{Error, Result, Side};
use crate::worktree::protocol::transfer::{Answer, CHUNK_BYTES, Command, Field};

/// The most that one transfer may hold, so that a node can't fill the disk here with one.
const LARGEST_PACK: u64 = 2 << 30;

/// What one side is asked to pack.
pub(super) struct PackRequest<'a> {
    /// [`Command::Pack`] or [`Command::SendBranch`].
    pub command: Command,
    /// The LFS objects of this commit's history are left out. It may be empty.
    pub main_commit: &'a str,
    pub commits: &'a [&'a str],
    /// Commits that the receiver has.
    pub haves: Vec<&'a str>,
    /// The two repositories must have some history in common.
    pub needs_common_history: bool,
}

/// A pack that waits in a file on the sender's side.
pub(super) struct Pack {
    id: String,
    /// What the sender said, with the first chunk.
    pub answer: Answer,
}

pub(super) fn lines<'a>(ids: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let text: String = ids.into_iter().flat_map(|id| [id, "\n"]).collect();
    text.into_bytes()
}

impl Pack {
    /// Gives nothing if the two repositories are unrelated and must not be.
    pub async fn make(from: &Side, to: &Side, request: PackRequest<'_>) -> Result<Option<Self>> {
        let number = getrandom::u64().map_err(|error| Error::Unfit(error.to_string()))?;
        let id = format!("{number:016x}");
        let needs_common = if request.needs_common_history {
            "yes"
        } else {
            ""
        };
        let arguments = [&[&*id, request.main_commit, needs_common], request.commits].concat();
        let haves = lines(request.haves);
        let mut answer = from.send(request.command, &arguments, &haves).await?;
        if answer.has(Field::IsUnrelated) {
            let old = to.ask(Command::ListOld, &[]).await?;
            let haves = lines(old.ids(Field::Have));
            answer = from.send(request.command, &arguments, &haves).await?;
        }
        Ok((!answer.has(Field::IsUnrelated)).then_some(Self { id, answer }))
    }

    /// Carries the pack to the other side, where `command` gets its last chunk and `arguments`.
    pub async fn deliver(
        &self,
        from: &Side,
        to: &Side,
        command: Command,
        arguments: &[&str],
    ) -> Result<()> {
        let sizes = self.answer.text(Field::Sizes).unwrap_or_default();
        let total = total_size(sizes).ok_or_else(garbled)?;
        // The two sides may be one machine, with one folder for these files.
        let received_id = format!("{}-received", self.id);
        if total > LARGEST_PACK {
            // With no chunk to follow, the sender deletes its file.
            from.ask(Command::SendChunk, &[&self.id, "0", "0"]).await?;
            return Err(Error::Unfit(format!(
                "the commits in {} take {} MiB, and at most {} MiB are sent at once; fetch them \
                 into {} by hand",
                from.directory,
                total >> 20,
                LARGEST_PACK >> 20,
                to.directory
            )));
        }

        let chunk_bytes = CHUNK_BYTES as u64;
        let count = total.div_ceil(chunk_bytes);
        for index in 0..count {
            let fetched;
            let chunk = if index == 0 {
                &self.answer.data
            } else {
                let which = [&*self.id, &index.to_string(), &total.to_string()];
                fetched = from.ask(Command::SendChunk, &which).await?;
                &fetched.data
            };
            if chunk.len() as u64 != chunk_bytes.min(total - index * chunk_bytes) {
                return Err(garbled());
            }
            if index + 1 < count {
                to.send(Command::StoreChunk, &[&received_id], chunk).await?;
            } else {
                let arguments = [&[&*received_id, sizes], arguments].concat();
                to.send(command, &arguments, chunk).await?;
            }
        }
        Ok(())
    }
}

/// The sum of a list of sizes. The script does arithmetic on each, so it must be a plain number.
fn total_size(sizes: &str) -> Option<u64> {
    let mut total: u64 = 0;
    for word in sizes.split(' ') {
        let size: u64 = word.parse().ok()?;
        if size == 0 || size.to_string() != word {
            return None;
        }
        total = total.checked_add(size)?;
    }
    Some(total)
}

fn garbled() -> Error {
    Error::Unfit("the pack of its commits is not of the size that was announced".into())
}

#[cfg(test)]
mod tests {
    use super::total_size;

    #[test]
    fn sizes_are_plain_numbers() {
        assert_eq!(total_size("32 1000"), Some(1032));
        for sizes in [
            "",
            "0",
            "010",
            "+1",
            "1  2",
            "1 x",
            "18446744073709551615 1",
        ] {
            assert_eq!(total_size(sizes), None, "{sizes}");
        }
    }
}
