//! Finds the main branch, the one that is checked out, and their upstreams.

use serde::{Deserialize, Serialize};

use super::{Error, Oid, Repository, Result};

const FORMAT: &str = "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(upstream)%00\
    %(upstream:remotename)%00%(upstream:remoteref)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branches {
    /// Absent before the first commit.
    pub main: Option<LocalBranch>,
    /// Absent while `HEAD` is detached.
    pub current: Option<LocalBranch>,
    pub head: Option<Oid>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalBranch {
    pub name: String,
    pub tip: Oid,
    pub upstream: Option<Upstream>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub(super) remote: String,
    /// The ref's name on the remote.
    pub(super) there: String,
    /// The ref that follows it here.
    pub(super) tracking: String,
    /// As last fetched.
    pub tip: Option<Oid>,
}

impl Upstream {
    /// As people say it: `origin/main`.
    pub fn name(&self) -> &str {
        self.tracking
            .strip_prefix("refs/remotes/")
            .unwrap_or(&self.tracking)
    }
}

impl Branches {
    /// The main branch's upstream, then that of the branch that is checked out, if it is another.
    pub fn upstreams(&self) -> impl Iterator<Item = &Upstream> {
        let [main, current] =
            [&self.main, &self.current].map(|branch| branch.as_ref()?.upstream.as_ref());
        main.into_iter().chain(current.filter(|_| current != main))
    }

    /// The newest commits of the main branch, here and upstream.
    pub fn main_tips(&self) -> Vec<&str> {
        let upstream = self
            .main
            .as_ref()
            .and_then(|main| main.upstream.as_ref()?.tip.as_deref());
        self.main
            .iter()
            .map(|main| main.tip.as_str())
            .chain(upstream)
            .collect()
    }
}

impl Repository {
    /// Unless it is `named`, the main branch is the remote's default, else `main`, `master` or the current one.
    pub async fn branches(&self, named: Option<&str>) -> Result<Branches> {
        let listing = self
            .git("for-each-ref")
            .args([FORMAT, "refs/heads", "refs/remotes"])
            .text()
            .await?;
        let refs: Vec<[&str; 7]> = listing
            .lines()
            .filter_map(|line| line.split('\0').collect::<Vec<_>>().try_into().ok())
            .collect();
        let find = |name: &str| refs.iter().find(|fields| fields[0] == name);
        let read = |&[name, tip, _, _, tracking, remote, there]: &[&str; 7]| {
            let upstream = (!tracking.is_empty() && remote != ".").then(|| Upstream {
                remote: remote.into(),
                there: there.into(),
                tracking: tracking.into(),
                tip: find(tracking).map(|fields| fields[1].into()),
            });
            Some(LocalBranch {
                name: name.strip_prefix("refs/heads/")?.into(),
                tip: tip.into(),
                upstream,
            })
        };
        let branch = |name: &str| find(&format!("refs/heads/{name}")).and_then(read);

        let current = refs.iter().find(|fields| fields[3] == "*").and_then(read);
        let head = match &current {
            Some(current) => Some(current.tip.clone()),
            None => Some(
                self.git("rev-list -1 --ignore-missing HEAD --")
                    .text()
                    .await?,
            )
            .filter(|id| !id.is_empty()),
        };
        let default = find("refs/remotes/origin/HEAD")
            .and_then(|it| it[2].strip_prefix("refs/remotes/origin/"));
        let main = match named {
            Some(name) => Some(branch(name).ok_or_else(|| Error::NoBranch(name.into()))?),
            None => default
                .into_iter()
                .chain(["main", "master"])
                .find_map(branch)
                .or(current.clone()),
        };
        Ok(Branches {
            main,
            current,
            head,
        })
    }
}
