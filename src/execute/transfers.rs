//! Describes how a node's commits travel, and looks after the copies that nodes have of finished
//! jobs' branches.

use std::collections::BTreeMap;

use crate::{
    config::{self, Project},
    model::{
        Branch, BranchEvent, Digest, Event, EventKind, MergeCheckContext, TaskKey, Transfer,
        WorkBranch,
    },
    node::Node,
    session::{Result, Session, Tx, first_root, folder_here, repository_here},
    worktree::{MergeReport, transfer},
};

/// What is to be done about a node's copy of a branch.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyRequest {
    task: TaskKey,
    action: CopyAction,
    branch: Branch,
    transfer: Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum CopyAction {
    /// Bring it here. It was made by an earlier release, could not be fetched after its run, or
    /// waits for a person's commit.
    Fetch,
    /// Remove it and its worktree, since the branch here has been removed.
    Remove,
}

/// What became of the requests to one node.
pub struct CopyReport {
    pub node: String,
    results: Vec<(
        CopyRequest,
        std::result::Result<CopyResult, transfer::Error>,
    )>,
}

enum CopyResult {
    Fetched {
        is_here: bool,
    },
    /// There is no report if the node had nothing to remove.
    Removal(Option<MergeReport>),
}

impl CopyReport {
    /// Whether something went wrong that is unlikely to mend itself.
    pub fn has_lasting_trouble(&self) -> bool {
        let mut results = self.results.iter();
        results.any(|(_, result)| matches!(result, Err(transfer::Error::Unfit(_))))
    }
}

/// How commits reach this node, unless it is on this machine or there is no repository here.
pub(super) fn transfer_to(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
) -> Option<Transfer> {
    if !node.kind.is_remote() {
        return None;
    }
    repository_here(session, node, project)?;
    let folder_on_node = node.directory(project, &session.paths().root);
    Some(describe(session, project, folder_on_node))
}

fn describe(session: &Session, project: Option<&Project>, folder_on_node: String) -> Transfer {
    let project_name = project.map_or("", |project| &project.name);
    let digits = Digest::of([&*first_root(session), project_name]).to_string();
    Transfer {
        folder_here: folder_here(project).into(),
        folder_on_node,
        own_repository: format!("{digits:.12}"),
        branch: None,
        main_branch: None,
        commits: Vec::new(),
        push_remote: None,
        sent: None,
    }
}

pub(super) fn is_reachable(session: &Session, node: &config::Node) -> bool {
    let contact = session.contacts().of(node);
    contact.is_none_or(|contact| contact.is_reachable())
}

/// The requests that are open, by the name of their node.
pub fn copy_requests(session: &Session) -> BTreeMap<String, Vec<CopyRequest>> {
    let snapshot = session.snapshot();
    let mut requests = BTreeMap::<String, Vec<CopyRequest>>::new();
    for (task, work) in snapshot.work_branches() {
        let (action, nodes) = if work.removed {
            (CopyAction::Remove, &work.copies[..])
        } else if needs_fetch(session, task, work) {
            (CopyAction::Fetch, std::slice::from_ref(&work.node))
        } else {
            continue;
        };
        if snapshot.jobs.contains_key(&task) {
            continue;
        }
        for name in nodes {
            if let Some(transfer) = transfer_for_copy(session, name, work, action) {
                requests.entry(name.clone()).or_default().push(CopyRequest {
                    task,
                    action,
                    branch: work.branch.clone(),
                    transfer,
                });
            }
        }
    }
    requests
}

fn needs_fetch(session: &Session, task: TaskKey, work: &WorkBranch) -> bool {
    let snapshot = session.snapshot();
    let entry = snapshot.board.get(task);
    let awaits_commit =
        work.branch.is_uncommitted && entry.is_some_and(|entry| snapshot.awaits_reply(entry));
    awaits_commit || (!work.branch.is_here && work.holds_work() && !work.merged)
}

/// Gives nothing while the request can't be carried out.
fn transfer_for_copy(
    session: &Session,
    node_name: &str,
    work: &WorkBranch,
    action: CopyAction,
) -> Option<Transfer> {
    let project = work.project.as_deref();
    let project = project.and_then(|name| session.config().project(name));
    let mut transfer = match session.config().node(node_name) {
        Some(node) if is_reachable(session, node) => transfer_to(session, node, project)?,
        // A person may have fetched the commits of a node that has left the config.
        None if action == CopyAction::Fetch => describe(session, project, String::new()),
        _ => return None,
    };
    transfer.branch = Some(work.branch.name.clone());
    Some(transfer)
}

/// Carries out one node's requests, one after another.
pub fn start_copy_requests(
    session: &Session,
    node_name: String,
    requests: Vec<CopyRequest>,
) -> impl Future<Output = CopyReport> + Send + use<> {
    let paths = session.paths().clone();
    let settings = session.config().node(&node_name);
    let node = settings.map(|settings| Node::new(settings, &paths));
    async move {
        let mut results = Vec::new();
        for request in requests {
            let CopyRequest {
                branch, transfer, ..
            } = &request;
            let result = match (request.action, &node) {
                (CopyAction::Fetch, _) => {
                    let fetched = transfer::fetch_branch(node.as_ref(), &paths, transfer, branch);
                    fetched.await.map(|is_here| CopyResult::Fetched { is_here })
                }
                (CopyAction::Remove, Some(node)) => {
                    let removal = transfer::remove_copy(node, &node_name, &paths, transfer, branch);
                    removal.await.map(CopyResult::Removal)
                }
                (CopyAction::Remove, None) => continue,
            };
            if let Err(transfer::Error::Unreachable(_)) = result {
                break;
            }
            results.push((request, result));
        }
        CopyReport {
            node: node_name,
            results,
        }
    }
}

/// Removes its node's copy of a branch that no task has. If that fails, the copy stays.
pub(super) async fn remove_copy_now(session: &Session, work: &WorkBranch) {
    let action = CopyAction::Remove;
    if let Some(transfer) = transfer_for_copy(session, &work.node, work, action) {
        let request = CopyRequest {
            task: TaskKey::default(),
            action,
            branch: work.branch.clone(),
            transfer,
        };
        start_copy_requests(session, work.node.clone(), vec![request]).await;
    }
}

pub fn record_copy_report(tx: &Tx, report: &CopyReport) -> Result<()> {
    let node = report.node.as_str();
    let log = |kind, message| tx.log(Event::new(tx.now(), kind, message));
    for (request, result) in &report.results {
        let record = |event: BranchEvent| {
            let context = MergeCheckContext {
                head: &request.branch.head,
                is_on_node: true,
                awaits_merge: false,
                now: tx.now(),
            };
            tx.store().update_task_state(request.task, |state| {
                state.record_branch_event(&event, context)
            })
        };
        match (result, request.action) {
            (Ok(CopyResult::Fetched { is_here: true }), _) => record(BranchEvent::Fetched)?,
            (Ok(CopyResult::Fetched { is_here: false }), _) => {}
            (Ok(CopyResult::Removal(None)), _) => record(BranchEvent::CopyRemoved { node })?,
            (Ok(CopyResult::Removal(Some(removal))), _) => {
                for reply in removal.replies() {
                    if let Some(message) = reply.kept_files_message(&removal.checkout) {
                        log(EventKind::Daemon, message)?;
                    } else if reply.event == BranchEvent::Removed {
                        record(BranchEvent::CopyRemoved { node })?;
                    } else if let BranchEvent::NotRemoved { .. } = reply.event {
                        record(reply.event)?;
                    }
                }
            }
            (Err(error), CopyAction::Remove) => {
                let cause = &error.to_string();
                record(BranchEvent::NotRemoved { cause })?;
            }
            (Err(transfer::Error::Unfit(cause)), CopyAction::Fetch) => {
                let branch = &request.branch.name;
                let is_known = tx.config().node(node).is_some();
                if is_known {
                    let message = format!("{branch} can't be fetched from {node}: {cause}");
                    log(EventKind::Trouble, message)?;
                }
            }
            // The task's note says what a person must do.
            (Err(_), CopyAction::Fetch) => {}
        }
    }
    Ok(())
}
