//! Reads what a run left in its folder, and stores how it ended.

use super::{node_status::note_health, proposals::propose, step_inputs};
use crate::{
    agent::{Agent, login},
    clock,
    config::Node,
    flow::{self, ContractCheck, Flow, RunContext, RunHistory, Step},
    model::{
        Branch, Event, EventKind, Job, NodeTroubleKind, Output, Run, RunArtifacts, RunEnd, RunId,
        RunKind, RunOutcome, secrets::redact,
    },
    node::Folder,
    session::{Result, Session, Tx, follow_moves_during},
    worktree,
};

/// An agent names its session first and gives its result last, so a long stream is read only at its
/// ends.
const HEAD_BYTES: u64 = 16 << 10;
const TAIL_BYTES: u64 = 512 << 10;
const TRANSCRIPT_LINES: usize = 30;

/// What is needed to read a run's artifacts.
pub struct EndedRun<'a> {
    pub run: RunId,
    pub node: &'a str,
    pub kind: RunKind,
    /// The dollars that were set aside for it.
    pub allowance: Option<f64>,
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
}

/// The agent that does a run, if one does.
pub fn agent_of(session: &Session, run: RunId, node: &str, kind: RunKind) -> Option<Agent> {
    match Folder::of(&session.paths().runs(), run).facts() {
        Some(facts) => worktree::read_agent(&facts),
        None if kind == RunKind::Check => None,
        None => session.config().node(node)?.agent,
    }
}

/// Works out how a run ended, from its artifacts, its agent's events and its wrapper's facts.
pub fn conclude(session: &Session, ended: &EndedRun, artifacts: &RunArtifacts) -> RunEnd {
    conclude_with_transcript(session, ended, artifacts).0
}

/// Also gives the artifacts as a person reads them, with a transcript in place of an agent's events.
fn conclude_with_transcript(
    session: &Session,
    ended: &EndedRun,
    artifacts: &RunArtifacts,
) -> (RunEnd, RunArtifacts) {
    let folder = Folder::of(&session.paths().runs(), ended.run);
    let mut facts = worktree::read_facts(&folder.facts().unwrap_or_default());
    // Only a transfer may say this. Without one, the node wrote the line.
    if let Some(branch) = &mut facts.branch {
        branch.is_here &= folder.transfer().is_some();
    }
    let offset = facts
        .utc_offset
        .unwrap_or_else(|| *clock::local(artifacts.at).fixed_offset().offset());
    let now = artifacts.at.with_timezone(&offset);
    let mut artifacts = artifacts.clone();
    let mut session_summary = None;
    // After a failed setup no agent has run, and the output is the setup command's.
    if facts.setup_failure.is_none()
        && let Some(agent) = agent_of(session, ended.run, ended.node, ended.kind)
    {
        let stream = ends_of_output(&folder, agent.cost_marker());
        artifacts.output_tail = last_lines(&redact(&agent.transcript(&stream)));
        session_summary = Some(agent.read(&stream, now));
    }
    let context = RunContext {
        kind: ended.kind,
        session_summary,
        facts,
        limit_patterns: session
            .config()
            .node(ended.node)
            .map_or(&[], |node| &node.limit_patterns),
        earlier: ended.earlier,
        now,
    };
    flow::excuse_deadline(&mut artifacts, &context);
    let mut end = flow::interpret(ended.kind, artifacts.clone());
    flow::attribute_failure(&mut end, &artifacts, &context);
    let prices = session.config().node(ended.node).and_then(Node::prices);
    flow::charge(&mut end, &artifacts.exit, &context, prices, ended.allowance);
    advise_on_login(session, ended.node, &mut end);
    follow_moves_during(session, ended.run, ended.node, &mut end);
    for path in folder.outputs().files {
        let is_listed = end
            .report
            .outputs
            .iter()
            .any(|output| output.path() == Some(&path));
        if path != Branch::DIFF && !is_listed {
            end.report.outputs.push(Output::File { path });
        }
    }
    (end, artifacts)
}

/// Adds to a logout what may lie behind it on this node.
fn advise_on_login(session: &Session, node: &str, end: &mut RunEnd) {
    if let RunOutcome::Interrupted(trouble) = &mut end.outcome
        && trouble.kind == NodeTroubleKind::LoggedOut
        && let Some(node) = session.config().node(node)
    {
        let may_be_on_a_mac = node.kind.is_remote() || cfg!(target_os = "macos");
        if let Some(advice) = login::advice(!node.key_files.is_empty(), may_be_on_a_mac) {
            trouble.message = format!("{}; {advice}", trouble.message);
        }
    }
}

/// Whole lines from the start and the end of a run's output, and between them those that hold the
/// `cost_marker`.
fn ends_of_output(folder: &Folder, cost_marker: Option<&str>) -> String {
    let read = |offset, most| {
        String::from_utf8_lossy(&folder.read_output(offset, most).unwrap_or_default()).into_owned()
    };
    let start = folder.output_start();
    let length = folder.output_length();
    if length.saturating_sub(start) <= HEAD_BYTES + TAIL_BYTES {
        return read(start, HEAD_BYTES + TAIL_BYTES);
    }
    let head = read(start, HEAD_BYTES);
    let (head, _cut_line) = head.rsplit_once('\n').unwrap_or_default();
    let tail = read(length - TAIL_BYTES, TAIL_BYTES);
    let (_cut_line, tail) = tail.split_once('\n').unwrap_or_default();
    let mut lines = vec![head];
    let middle;
    if let Some(marker) = cost_marker {
        let skipped = (head.len() + tail.len()) as u64;
        middle = read(
            start + head.len() as u64,
            (length - start).saturating_sub(skipped),
        );
        lines.extend(middle.lines().filter(|line| line.contains(marker)));
    }
    lines.push(tail);
    lines.join("\n")
}

fn last_lines(transcript: &str) -> String {
    let lines = transcript
        .lines()
        .skip(transcript.lines().count().saturating_sub(TRANSCRIPT_LINES));
    lines.map(|line| format!("{line:.300}\n")).collect()
}

/// Stores how a run ended, and what that says about its node.
pub fn record_end(tx: &mut Tx, id: RunId, artifacts: &RunArtifacts) -> Result<()> {
    let Some(run) = tx.store().run(id)? else {
        return Ok(());
    };
    let jobs = tx.store().live_jobs()?;
    let job = jobs.get(&run.task);
    let ended = EndedRun {
        run: id,
        node: &run.node,
        kind: run.kind,
        allowance: run.params.allowance,
        earlier: job.map_or(&[][..], |job| &job.runs),
    };
    let (mut end, artifacts) = conclude_with_transcript(tx, &ended, artifacts);
    if let Some(job) = job {
        check_contract(tx, job, &run, &artifacts, &mut end);
    }
    // The backoff counts from the run's end, so an end that is dated in the future would delay the
    // retry.
    end.at = end.at.min(tx.now());
    if let Some(job) = job {
        end.report.flaky = flow::flaky_check(&job.runs, &run, &end);
    }
    store_end(tx, id, &end)?;
    if let Some(message) = &end.report.flaky {
        let event = Event::new(tx.now(), EventKind::Flaky, message);
        tx.log(event.about(run.task, &run.task_id).in_run(id))?;
    }
    let step = job.and_then(|job| step_of(tx, job, &run));
    let exports_decisions = step.is_some_and(|(_, step)| !step.contract.exports.is_empty());
    for proposal in flow::proposals(&run, &end, exports_decisions) {
        propose(tx, &proposal)?;
    }
    tx.note_run_ended(run.task);
    note_health(tx, &run, job, &end)
}

/// A run's flow and step, if the config still has them.
fn step_of<'a>(session: &'a Session, job: &Job, run: &Run) -> Option<(&'a Flow, &'a Step)> {
    let flow = session.policy().flows.for_job(job).ok()?;
    Some((flow, &flow.steps[flow.position(&run.step)?]))
}

/// Checks a run's result against its step's contract, unless the contract has been changed or
/// removed since the run began.
fn check_contract(
    session: &Session,
    job: &Job,
    run: &Run,
    artifacts: &RunArtifacts,
    end: &mut RunEnd,
) {
    if let Some((flow, step)) = step_of(session, job, run)
        && step.digest == run.params.contract
    {
        let result = match &artifacts.result {
            Some(Ok(text)) => text.as_str(),
            _ => "",
        };
        let runs_folder = session.paths().runs();
        let check = ContractCheck {
            flow,
            step,
            history: RunHistory(&job.runs),
            result,
            output_tail: &artifacts.output_tail,
            missing_outputs: step_inputs::missing_outputs(&runs_folder, run.id, &step.contract),
        };
        check.apply(end);
    } else {
        end.report.measured.is_uninspected = true;
    }
}

/// Stores a run's end, and logs it if it is a failure.
pub(super) fn store_end(tx: &Tx, id: RunId, end: &RunEnd) -> Result<()> {
    tx.store().end_run(id, end)?;
    let RunOutcome::Failed(failure) = &end.outcome else {
        return Ok(());
    };
    let Some(run) = tx.store().run(id)? else {
        return Ok(());
    };
    tx.log(
        Event::new(tx.now(), EventKind::Failed, &failure.message)
            .about(run.task, &run.task_id)
            .in_run(id),
    )
}

/// Notes that a check which has failed fails without its job's work too.
pub(super) fn excuse_check(tx: &Tx, id: RunId, base: &str) -> Result<()> {
    let Some(run) = tx.store().run(id)? else {
        return Ok(());
    };
    let Some(mut end) = run.end else {
        return Ok(());
    };
    end.report.measured.failing_base = Some(base.into());
    tx.store().correct_run_end(id, &end)?;
    let message = "the check fails without its work too, so that spends no attempt";
    let event = Event::new(tx.now(), EventKind::Merge, message);
    tx.log(event.about(run.task, &run.task_id).in_run(id))
}
