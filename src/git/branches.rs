//! Finds the main branch, the one that is checked out, and their upstreams.

use serde::{Deserialize, Serialize};

use super::{Error, Oid, Repository, Result};

/// The fields of a [`Ref`], in order and divided by NUL bytes.
const FORMAT: &str = "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(upstream)%00\
    %(upstream:remotename)%00%(upstream:remoteref)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branches {
    /// The main branch. There is none before the first commit.
    pub main: Option<LocalBranch>,
    /// The branch that is checked out. There is none while `HEAD` is detached.
    pub current: Option<LocalBranch>,
    pub head: Option<Oid>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalBranch {
    pub name: String,
    pub tip: Oid,
    pub upstream: Option<Upstream>,
}

/// The branch on a remote that a local branch follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub(super) remote: String,
    /// The ref's name on the remote.
    #[serde(rename = "there")]
    pub(super) remote_ref: String,
    /// The local ref that tracks it, such as `refs/remotes/origin/main`.
    pub(super) tracking: String,
    /// Its newest commit when it was last fetched.
    pub tip: Option<Oid>,
}

impl Upstream {
    /// The name that people use for it, such as `origin/main`.
    pub fn name(&self) -> &str {
        self.tracking
            .strip_prefix("refs/remotes/")
            .unwrap_or(&self.tracking)
    }
}

impl Branches {
    /// The main branch's upstream, then that of the branch that is checked out, if it is another.
    pub fn upstreams(&self) -> impl Iterator<Item = &Upstream> {
        let main = self
            .main
            .as_ref()
            .and_then(|branch| branch.upstream.as_ref());
        let current = self
            .current
            .as_ref()
            .and_then(|branch| branch.upstream.as_ref());
        let other = if current == main { None } else { current };
        main.into_iter().chain(other)
    }

    /// The newest commits of the main branch, here and upstream.
    pub fn main_tips(&self) -> Vec<&str> {
        let Some(main) = &self.main else {
            return Vec::new();
        };
        let mut tips = vec![main.tip.as_str()];
        tips.extend(main.upstream_tip());
        tips
    }
}

impl LocalBranch {
    pub(super) fn upstream_tip(&self) -> Option<&str> {
        self.upstream.as_ref()?.tip.as_deref()
    }
}

/// One line that `git for-each-ref` prints with [`FORMAT`].
struct Ref<'a> {
    name: &'a str,
    tip: &'a str,
    /// The ref that this one points to, if it is symbolic.
    target: &'a str,
    is_checked_out: bool,
    tracking: &'a str,
    remote: &'a str,
    remote_ref: &'a str,
}

impl<'a> Ref<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let fields: Vec<_> = line.split('\0').collect();
        let [name, tip, target, head_mark, tracking, remote, remote_ref] = fields[..] else {
            return None;
        };
        Some(Self {
            name,
            tip,
            target,
            is_checked_out: head_mark == "*",
            tracking,
            remote,
            remote_ref,
        })
    }
}

/// The local and remote-tracking branches of a repository.
struct Refs<'a>(Vec<Ref<'a>>);

impl<'a> Refs<'a> {
    fn find(&self, full_name: &str) -> Option<&Ref<'a>> {
        self.0.iter().find(|reference| reference.name == full_name)
    }

    fn branch_named(&self, name: &str) -> Option<LocalBranch> {
        self.branch(self.find(&format!("refs/heads/{name}"))?)
    }

    fn current_branch(&self) -> Option<LocalBranch> {
        self.branch(self.0.iter().find(|reference| reference.is_checked_out)?)
    }

    /// The local branch with the name of the remote's default, or else `main` or `master`.
    fn default_branch(&self) -> Option<LocalBranch> {
        let remote_default = self
            .find("refs/remotes/origin/HEAD")
            .and_then(|head| head.target.strip_prefix("refs/remotes/origin/"));
        let mut names = remote_default.into_iter().chain(["main", "master"]);
        names.find_map(|name| self.branch_named(name))
    }

    fn branch(&self, reference: &Ref) -> Option<LocalBranch> {
        Some(LocalBranch {
            name: reference.name.strip_prefix("refs/heads/")?.into(),
            tip: reference.tip.into(),
            upstream: self.upstream(reference),
        })
    }

    fn upstream(&self, reference: &Ref) -> Option<Upstream> {
        // A branch whose remote is `.` follows another local branch.
        if reference.tracking.is_empty() || reference.remote == "." {
            return None;
        }
        Some(Upstream {
            remote: reference.remote.into(),
            remote_ref: reference.remote_ref.into(),
            tracking: reference.tracking.into(),
            tip: self
                .find(reference.tracking)
                .map(|tracking| tracking.tip.into()),
        })
    }
}

impl Repository {
    /// Reads the branches. Unless it is `named`, the main branch is the remote's default, or else
    /// `main`, `master` or the current one.
    pub async fn branches(&self, named: Option<&str>) -> Result<Branches> {
        let listing = self
            .git("for-each-ref")
            .args([FORMAT, "refs/heads", "refs/remotes"])
            .text()
            .await?;
        let refs = Refs(listing.lines().filter_map(Ref::parse).collect());
        let current = refs.current_branch();
        let head = match &current {
            Some(current) => Some(current.tip.clone()),
            None => self.detached_head().await?,
        };
        let main = match named {
            Some(name) => Some(
                refs.branch_named(name)
                    .ok_or_else(|| Error::NoBranch(name.into()))?,
            ),
            None => refs.default_branch().or_else(|| current.clone()),
        };
        Ok(Branches {
            main,
            current,
            head,
        })
    }

    /// The address that git uses for a remote. This contacts nothing.
    pub async fn remote_url(&self, remote: &str) -> Result<String> {
        self.git("ls-remote --get-url --")
            .args([remote])
            .text()
            .await
    }

    /// The commit that `HEAD` names when it is on no branch. There is none in an empty repository.
    async fn detached_head(&self) -> Result<Option<Oid>> {
        let id = self
            .git("rev-list -1 --ignore-missing HEAD --")
            .text()
            .await?;
        Ok(if id.is_empty() { None } else { Some(id) })
    }
}
