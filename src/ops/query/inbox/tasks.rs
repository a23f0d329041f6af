//! The inbox items for tasks.

use super::item::{CheckView, InboxItem, InboxKind};
use crate::{
    flow::{RunHistory, latest_flaky_check},
    model::{Branch, Failure, Run, TaskKey},
    ops::{RunView, WorkStanding, query::merge_command::merge_command, rows::closed_row, token},
    plan::{
        CHOICES_AFTER_CLOSE, Exclusion, Need, PendingApproval, Row, advice_after_cancelled,
        advice_on_dropped,
    },
    session::{Result, Session},
};

fn kind_of(need: Need) -> InboxKind {
    match need {
        Need::Approval(PendingApproval::Start) => InboxKind::Start,
        Need::Approval(PendingApproval::Step { .. }) => InboxKind::Step,
        Need::Approval(PendingApproval::Close) | Need::DoubtAfterJob | Need::FalsePremise => {
            InboxKind::Close
        }
        Need::Approval(PendingApproval::Export) => InboxKind::Decision,
        Need::Approval(PendingApproval::Work) => InboxKind::Work,
        Need::Doubt => InboxKind::Doubt,
        Need::Answer => InboxKind::Question,
        Need::Clarification => InboxKind::Vague,
        Need::Review | Need::Failure => InboxKind::Failure,
        Need::Stopped => InboxKind::Stopped,
        Need::Marked => InboxKind::Waiting,
        Need::OldClaim => InboxKind::Claim,
        Need::OpenAgain => InboxKind::Reopened,
        Need::AfterCancelled(_) => InboxKind::Dependency,
    }
}

/// An item with only what every task's has.
fn about(session: &Session, row: &Row) -> Result<InboxItem> {
    let entry = &session.snapshot().board[row.task];
    let task = &entry.task;
    Ok(InboxItem {
        id: task.id.clone(),
        key: Some(entry.key),
        file: task.file.clone(),
        line: task.line,
        title: task.title.clone(),
        notes: task.notes.clone(),
        revision: task.revision,
        message: row.reason.to_string(),
        token: token::of(session, row)?,
        ..InboxItem::default()
    })
}

pub(super) fn unreviewed_closes(session: &Session) -> Result<Vec<InboxItem>> {
    let snapshot = session.snapshot();
    let indices = snapshot.board.indices();
    let closed = indices.filter(|&index| snapshot.is_unreviewed_close(index, session.now()));
    let items = closed.map(|index| {
        let row = closed_row(session, index);
        let finding = &row.assessment.finding;
        Ok(InboxItem {
            kind: InboxKind::Closed,
            message: finding.reason.to_string(),
            evidence: finding.evidence.clone(),
            choices: CHOICES_AFTER_CLOSE,
            ..about(session, &row)?
        })
    });
    items.collect()
}

pub(crate) fn item(session: &Session, row: &Row) -> Result<Option<InboxItem>> {
    let snapshot = session.snapshot();
    let Some(need) = row.need(snapshot) else {
        return Ok(None);
    };
    let task = snapshot.board[row.task].key;
    let mut item = InboxItem {
        kind: kind_of(need),
        choices: need.choices(task, &session.plan_for_views().finished),
        standing: WorkStanding::of(session, task)?,
        ..about(session, row)?
    };
    match need {
        Need::Doubt
        | Need::DoubtAfterJob
        | Need::Approval(PendingApproval::Close | PendingApproval::Export) => {
            item.evidence = row.assessment.finding.evidence.clone();
        }
        Need::Approval(PendingApproval::Step { .. }) => {
            if let Some(assignment) = row.step_to_approve(snapshot, session.policy()) {
                item.inputs = assignment
                    .sources()
                    .map(|(_, run)| run.clone().into())
                    .collect();
                item.step = Some(assignment.step.contract.name.clone());
            }
        }
        Need::Approval(PendingApproval::Work) => add_work(session, row, &mut item)?,
        Need::Answer | Need::Review | Need::Failure | Need::Stopped | Need::FalsePremise => {
            add_job_outcome(session, task, &mut item)?;
        }
        Need::AfterCancelled(other) => item.advice = Some(advice_after_cancelled(snapshot, other)),
        Need::Approval(PendingApproval::Start)
        | Need::Clarification
        | Need::Marked
        | Need::OldClaim
        | Need::OpenAgain => {}
    }
    Ok(Some(item))
}

fn add_work(session: &Session, row: &Row, item: &mut InboxItem) -> Result<()> {
    let snapshot = session.snapshot();
    let entry = &snapshot.board[row.task];
    let Some(work) = snapshot.unmerged(entry) else {
        return Ok(());
    };
    let mut runs = session.store().runs_of_last_job(entry.key)?;
    item.flaky = latest_flaky_check(&runs);
    item.checks = checks_of(&runs);
    runs.retain(|run| run.branch().is_some());
    let maker = runs.iter().rfind(|run| {
        run.branch()
            .is_some_and(|branch| branch.head == work.branch.head)
    });
    // If the commits have been rebased since, no run has that head, but the last run that made a
    // change holds the same one.
    let maker = maker.or_else(|| {
        runs.iter()
            .rfind(|run| run.branch().is_some_and(Branch::has_change))
    });
    item.run = maker.map(|run| run.id);
    item.inputs = runs.into_iter().map(RunView::from).collect();

    let plan = session.plan_for_views();
    let exclusion = plan.finished.why_left_out(entry.key);
    if let Some(&Exclusion::OnDropped(dropped)) = exclusion {
        item.advice = advice_on_dropped(snapshot, row.task, dropped);
    }
    // A merge of such a branch would bring in the other work that it holds, or work that a
    // person has set aside.
    let is_set_aside = matches!(exclusion, Some(Exclusion::SetAside(_)));
    if !is_set_aside && !exclusion.is_some_and(Exclusion::is_inherited) {
        item.merge = merge_command(session, work);
    }
    Ok(())
}

fn add_job_outcome(session: &Session, task: TaskKey, item: &mut InboxItem) -> Result<()> {
    let Some(job) = session.snapshot().task_state(task).last_job() else {
        return Ok(());
    };
    let runs = session.store().runs_of_last_job(task)?;
    let views: Vec<_> = runs.iter().rev().cloned().map(RunView::from).collect();
    item.run = RunView::most_telling(&views).map(|run| run.id);
    item.checks = checks_of(&runs);
    item.failure = job.outcome.code.map(|code| {
        Failure {
            code,
            message: job.outcome.cause.clone(),
        }
        .into()
    });
    item.findings = RunHistory(&runs)
        .open_findings()
        .into_iter()
        .cloned()
        .collect();
    item.flaky = latest_flaky_check(&runs);
    item.trend = RunHistory(&runs).trend();
    // The row's reason quotes the note in the list, which is cut short, so the job's own is used.
    if item.kind != InboxKind::Close {
        item.message = job.outcome.cause.clone();
    }
    Ok(())
}

/// The latest result of each step that judges work.
fn checks_of(runs: &[Run]) -> Vec<CheckView> {
    let history = RunHistory(runs);
    let is_latest = |run: &&Run| history.latest(&run.step).is_some_and(|it| it.id == run.id);
    let checks = history.runs().filter(|run| !run.kind.is_work());
    let view = |run: &Run| CheckView {
        step: run.step.clone(),
        run: run.id,
        passed: run.has_succeeded(),
    };
    checks.filter(is_latest).map(view).collect()
}
