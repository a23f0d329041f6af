//! What the transfer script, `scripts/transfer.sh`, is asked, and what it answers.

use super::wire_name::{WireName, wire_names};
use crate::model::{secrets::redact, text::excerpt};

/// A pack travels in chunks of this size.
pub const CHUNK_BYTES: usize = 4 << 20;
const LONGEST_MESSAGE: usize = 400;
/// The line after which an answer is no longer made of lines.
const DATA_FOLLOWS: &[u8] = b"data";

wire_names! {
    /// What the script is to do. An argument that has no value is empty.
    pub enum Command {
        /// `MAIN PUSH_REMOTE COMMIT...`, here: finds the main branch, the job's and those commits.
        Resolve = "resolve",
        /// `FOLDER NAME PREFIX FORMAT MAIN COMMIT...`, on a node: finds its repository and the
        /// job's branch, and says whether it has those commits. The main branch's comes first.
        Look = "look",
        /// `ORIGIN_URL SHALLOW_COMMIT...`, on a node: sets up our own repository.
        Configure = "configure",
        /// Lists the newest commits.
        ListRecent = "list_recent",
        /// Lists commits from the whole history.
        ListOld = "list_old",
        /// `ID MAIN_COMMIT NEEDS_COMMON COMMIT...`: packs those commits, without the ones on
        /// standard input. The data is the first chunk.
        Pack = "pack",
        /// `ID MAIN_COMMIT NEEDS_COMMON`, on a node: the same for the job's branch.
        SendBranch = "send_branch",
        /// `ID INDEX TOTAL`: the data is that chunk.
        SendChunk = "send_chunk",
        /// `ID`: takes a chunk other than the last from standard input.
        StoreChunk = "store_chunk",
        /// `ID SIZES MAIN COMMIT...`, on a node: takes the last chunk, and stores the objects.
        ReceiveCommits = "receive_commits",
        /// `ID SIZES TIP`, here: the same, but it trusts no object.
        ReceiveBranch = "receive_branch",
        /// `OLD NEW BASE`, on a node: moves the job's branch and its worktree.
        MoveBranch = "move_branch",
        /// `COMMIT`, here: says whether the job's branch has ever had it.
        HasHad = "has_had",
        /// `NEW SENT BASE`, here: brings the node's tip onto the job's branch. Standard input has
        /// the node's earlier tips.
        TakeBranch = "take_branch",
        /// `HEAD BASE`, here: makes the job's branch, if its commits are here already.
        AdoptHead = "adopt_head",
        /// `COMMIT`, here: gives it a ref if it has none, and says whether it is here.
        HoldCommit = "hold_commit",
        /// `TIP COMMIT...`, here: the data is the run wrapper's facts about the job's commits.
        Describe = "describe",
        /// `REMOTE`, here: pushes the job's branch.
        Push = "push",
    }
}

wire_names! {
    /// The first word of a line of the answer.
    pub enum Field {
        /// Why no job could go on.
        Unfit = "unfit",
        /// What a person must put right before this job can go on.
        Obstacle = "obstacle",
        MainBranch = "main",
        MainCommit = "main_commit",
        /// Where the job's branch is, if there is one.
        Tip = "tip",
        /// The commit of the main branch that the job's branch builds on.
        Base = "base",
        /// One of the commits that were asked for. It repeats.
        Commit = "commit",
        /// The folder's path from the top of its repository.
        Prefix = "prefix",
        /// A commit at which a shallow history ends. It repeats.
        Shallow = "shallow",
        OriginUrl = "origin",
        /// The folder that runs start in. It is absent if the node has no repository.
        Directory = "directory",
        /// Present if the repository is our own.
        IsOwn = "own",
        /// Present if the repository has all the commits.
        IsComplete = "complete",
        /// A commit that the repository has. It repeats.
        Have = "have",
        /// Where the job's branch has been. It repeats.
        EarlierTip = "earlier",
        /// Present if the two sides have no commit in common.
        IsUnrelated = "unrelated",
        /// The size of the pack, and then of each LFS object.
        Sizes = "sizes",
        /// Present if the answer to a question about a commit is yes.
        Had = "had",
        /// Where a worktree was moved to.
        SetAside = "set_aside",
    }
}

/// What the script printed. It may come from a node, so an id is checked before it is used.
#[derive(Default)]
pub struct Answer {
    lines: Vec<(Field, String)>,
    pub data: Vec<u8>,
}

impl Answer {
    pub fn parse(mut output: &[u8]) -> Self {
        let mut answer = Self::default();
        while let Some(end) = memchr::memchr(b'\n', output) {
            let line = &output[..end];
            output = &output[end + 1..];
            if line == DATA_FOLLOWS {
                answer.data = output.to_vec();
                break;
            }
            if let Some((name, value)) = String::from_utf8_lossy(line).split_once(' ')
                && let Some(field) = Field::from_name(name)
            {
                answer.lines.push((field, value.to_owned()));
            }
        }
        answer
    }

    fn all(&self, field: Field) -> impl Iterator<Item = &str> {
        let lines = self.lines.iter().filter(move |line| line.0 == field);
        lines.map(|(_, value)| value.as_str())
    }

    pub fn text(&self, field: Field) -> Option<&str> {
        self.all(field).next()
    }

    pub fn has(&self, field: Field) -> bool {
        self.text(field).is_some()
    }

    /// A field that is safe to store and show.
    pub fn message(&self, field: Field) -> Option<String> {
        self.text(field).map(sanitize)
    }

    pub fn ids(&self, field: Field) -> impl Iterator<Item = &str> {
        self.all(field).filter(|value| is_id(value))
    }

    pub fn id(&self, field: Field) -> Option<&str> {
        self.ids(field).next()
    }
}

pub fn sanitize(message: &str) -> String {
    excerpt(&redact(message), LONGEST_MESSAGE)
}

/// Whether this is the full id of an object, which git can't take for an option or a ref.
pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
