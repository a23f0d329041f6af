//! Records how each node is faring: whether it can be reached, and whether it is in a cooldown
//! after failures.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::{
    clock,
    model::{
        Cooldown, CooldownScope, Event, EventKind, Job, NodeContact, Reachability, Run, RunEnd,
        RunOrigin, RunOutcome,
    },
    observe::nodes::describe,
    session::{Result, Tx, project_of},
    store::setting,
};

/// A worker that has been away this long is no longer counted as missing.
const WORKERS_REMEMBERED_FOR: TimeDelta = TimeDelta::days(7);

/// Records what a contact with a node has found. Those of its workers that were not found are
/// unreachable.
pub fn record_contact(tx: &Tx, node: &str, found: &BTreeMap<String, NodeContact>) -> Result<()> {
    let mut contacts = tx.store().get(setting::CONTACTS)?;
    let absence = match found.get(node).map(|fleet| &fleet.reach) {
        Some(reach @ Reachability::Unreachable(_)) => reach.clone(),
        _ => Reachability::Unreachable("the worker does not answer".into()),
    };
    let mut updates = Vec::new();
    for (name, last) in &contacts {
        let is_its_worker = last
            .worker
            .as_ref()
            .is_some_and(|worker| worker.fleet == node);
        if is_its_worker && !found.contains_key(name) {
            let contact = NodeContact::new(tx.now(), absence.clone(), last.worker.clone());
            updates.push((name.clone(), contact));
        }
    }
    updates.extend(found.clone());
    for (name, contact) in updates {
        update_contact(tx, &mut contacts, name, contact)?;
    }
    contacts.retain(|_, contact| {
        contact.worker.is_none()
            || contact.is_reachable()
            || tx.now() - contact.since < WORKERS_REMEMBERED_FOR
    });
    Ok(tx.store().set(setting::CONTACTS, &contacts)?)
}

/// Records that a call to a node has failed.
pub fn record_loss(tx: &Tx, node: &str, cause: &str) -> Result<()> {
    let mut contacts = tx.store().get(setting::CONTACTS)?;
    let worker = contacts
        .get(node)
        .and_then(|contact| contact.worker.clone());
    update_contact(
        tx,
        &mut contacts,
        node.to_owned(),
        NodeContact::new(tx.now(), Reachability::Unreachable(cause.into()), worker),
    )?;
    Ok(tx.store().set(setting::CONTACTS, &contacts)?)
}

/// Replaces a node's last contact. Trouble is logged when it begins and when it ends.
fn update_contact(
    tx: &Tx,
    contacts: &mut BTreeMap<String, NodeContact>,
    name: String,
    mut new: NodeContact,
) -> Result<()> {
    let last = contacts.get(&name);
    new.since = last
        .filter(|last| last.is_reachable() == new.is_reachable())
        .map_or(new.at, |last| last.since);
    let was = std::mem::discriminant(last.map_or(&Reachability::Ready, |last| &last.reach));
    if was != std::mem::discriminant(&new.reach) {
        tx.log(match describe(&name, &new.reach) {
            Some(trouble) => Event::new(tx.now(), EventKind::Trouble, trouble),
            None => Event::new(
                tx.now(),
                EventKind::Daemon,
                format!("{name} can take work again"),
            ),
        })?;
    }
    contacts.insert(name, new);
    Ok(())
}

/// Starts a cooldown for a node that is in trouble or keeps failing, and clears the record of one
/// that works.
pub(super) fn note_health(tx: &Tx, run: &Run, job: Option<&Job>, end: &RunEnd) -> Result<()> {
    let mut health = tx.store().get(setting::NODE_HEALTH)?;
    let project = tx
        .snapshot()
        .board
        .get(run.task)
        .and_then(|entry| project_of(tx, entry));
    let flow = job.and_then(|job| tx.policy().flows.for_job(job).ok());
    let origin = RunOrigin {
        step: flow.and_then(|flow| flow.commanded_step(flow.position(&run.step)?)),
        node: &run.node,
        account: tx
            .config()
            .node(&run.node)
            .and_then(|node| node.account.as_deref()),
        project: project.map(|project| project.name.as_str()),
        started: run.started,
    };
    let cooldown = match &end.outcome {
        RunOutcome::Interrupted(trouble) => health.note_trouble(&origin, trouble, tx.now()),
        RunOutcome::Cancelled | RunOutcome::NeverStarted => return Ok(()),
        _ if !run.kind.is_work() => return Ok(()),
        RunOutcome::Failed(failure) => health.note_failure(
            &origin,
            run.task,
            &failure.message,
            tx.config().dispatch.breaker.get(),
            tx.now(),
        ),
        _ => {
            health.note_success(&origin);
            None
        }
    };
    let news = cooldown.map(describe_cooldown);
    tx.store().set(setting::NODE_HEALTH, &health)?;
    let Some(news) = news else { return Ok(()) };
    tx.log(
        Event::new(tx.now(), EventKind::Trouble, news)
            .about(run.task, &run.task_id)
            .in_run(run.id),
    )
}

/// Ends cooldowns early, because a person may have put things right.
pub fn end_cooldowns(tx: &Tx, which: fn(&Cooldown) -> bool) -> Result<()> {
    let mut health = tx.store().get(setting::NODE_HEALTH)?;
    health.cooldowns.retain(|cooldown| !which(cooldown));
    Ok(tx.store().set(setting::NODE_HEALTH, &health)?)
}

/// Says which nodes a cooldown is for, until when, and why.
pub fn describe_cooldown(cooldown: &Cooldown) -> String {
    let who = match &cooldown.scope {
        CooldownScope::Everywhere => "every node rests".to_owned(),
        CooldownScope::Account(account) => format!("the nodes of the account {account} rest"),
        CooldownScope::Node(node) => format!("{node} rests"),
        CooldownScope::Checkout { node, project } => format!("{node} rests from {project}"),
        CooldownScope::Step { node, step, .. } => format!("{node} rests from the step `{step}`"),
    };
    let until = clock::local(cooldown.until).format("%Y-%m-%d %H:%M");
    format!(
        "{who} until {until}, or until `autopilot resume`: {}",
        cooldown.cause
    )
}
