//! Checks a set-up from end to end.

use super::{
    agent_shells, channels,
    checkup::{Checkup, Checkups},
    confinement, git_version, read_code, steps, trials,
};
use crate::{
    config::expand_home,
    execute::{self, describe_cooldown},
    inquiry,
    model::{RecordKind, text::counted},
    ops::{self, NodeList, SyncView},
    probe,
    session::{Result, Session, diagnostics, project_of, require_trusted_scripts, running_daemon},
    sync,
};

/// The checks that cost money, which are made only on request.
#[derive(Clone, Copy, Debug)]
pub struct DoctorOptions {
    /// Has every judge sit its exam again. Without it, no judge is called.
    pub exam: bool,
    /// Has every node do one small job, and run each project's setup command and check.
    pub smoke_run: bool,
}

pub async fn doctor(session: &mut Session, options: DoctorOptions) -> Result<Vec<Checkup>> {
    let mut all = Checkups::default();
    session.observe_and_write(|tx| {
        check_config_and_state(tx, &mut all)?;
        check_files(tx, &mut all);
        check_records(tx, &mut all);
        Ok(())
    })?;
    git_version::check(session, &mut all).await;
    check_git(session, &mut all).await?;
    // The other checks would run the untrusted scripts, which `check_files` has reported.
    if require_trusted_scripts(session).is_err() {
        return Ok(all.into_vec());
    }
    check_judges(session, options, &mut all).await?;
    let node_list = ops::nodes(session).await?;
    check_probes(session, &mut all).await;
    check_nodes(session, node_list, &mut all);
    check_verify(session, &mut all);
    agent_shells::check(session, &mut all).await;
    confinement::check(session, &mut all).await;
    steps::check(session, &mut all);
    channels::check(session, &mut all)?;
    check_projects(session, &mut all);
    read_code::check(session, &mut all);
    for leftover in execute::leftovers(session) {
        all.warning("left over", leftover);
    }
    for export in execute::unwritten_exports(session)? {
        all.warning("decisions", export);
    }
    check_cooldowns(session, &mut all);
    if options.smoke_run {
        trials::check(session, &mut all).await?;
    }
    check_daemon(session, &mut all)?;
    Ok(all.into_vec())
}

fn check_config_and_state(session: &Session, all: &mut Checkups) -> Result<()> {
    let source = &session.config().source;
    if source.text.is_some() {
        all.ok("config", &source.name);
    } else {
        let message = "there is none, so the defaults apply; `autopilot init` writes one";
        all.warning("config", message);
    }
    let folder = session.paths().state.display();
    match session.store().integrity()?.as_str() {
        "ok" => all.ok("state", folder),
        damage => all.problem(
            "state",
            format!("the database in {folder} is damaged: {damage}"),
        ),
    }
    Ok(())
}

fn check_files(session: &Session, all: &mut Checkups) {
    let snapshot = session.snapshot();
    for diagnostic in diagnostics(session) {
        let mut blockers = snapshot.blockers.iter();
        if blockers.any(|blocker| blocker.diagnostic == diagnostic) {
            all.problem("files", diagnostic);
        } else {
            all.warning("files", diagnostic);
        }
    }
    let open = session.plan_for_views().rows.len();
    let total = snapshot.board.entries().len();
    all.ok("tasks", format!("{open} open of {total}"));
}

fn check_records(session: &Session, all: &mut Checkups) {
    let records = session.snapshot().records.all();
    let count = |kind| {
        records
            .iter()
            .filter(|numbered| numbered.record.kind == kind)
            .count()
    };
    let most_commits = usize::from(session.config().git.commits);
    if most_commits > 0 && count(RecordKind::Commit) >= most_commits {
        let message = format!(
            "only the newest {most_commits} of each repository are read; \
             `commits` under [git] sets that"
        );
        all.ok("commits", message);
    }
    let total = records.len();
    let decisions = count(RecordKind::Decision);
    if decisions == 0 {
        let logs = session.layout().decisions.join(", ");
        all.warning("records", format!("{total}, but no decision in {logs}"));
    } else {
        let decisions = counted(decisions, "decision");
        all.ok("records", format!("{total}, with {decisions}"));
    }
}

async fn check_git(session: &Session, all: &mut Checkups) -> Result<()> {
    match SyncView::of(session)? {
        Some(view) if view.unpushed_edits > 0 || view.trouble.is_some() => all.warning("git", view),
        Some(view) => all.ok("git", view),
        None if session.config().git.sync => {
            let message = "`sync` is on, but the list has no upstream; \
                commit the list, and push it with `git push -u`";
            all.warning("git", message);
        }
        None => {}
    }
    if let Some(sync_round) = sync::sync_round(session, None)? {
        let fetched = sync_round.try_out().await;
        all.result("git fetch", fetched.map(|()| "works without a prompt"));
    }
    Ok(())
}

async fn check_judges(
    session: &mut Session,
    options: DoctorOptions,
    all: &mut Checkups,
) -> Result<()> {
    // For each judge, why it could not sit the exam just now.
    let exam_errors = if options.exam {
        inquiry::examine_judges(session).await?
    } else {
        Vec::new()
    };
    session.write(|tx| inquiry::merge_exam_results(tx))?;
    for (index, (judge, exam_result)) in session.panel().judges().enumerate() {
        let subject = format!("judge {}", judge.name());
        if let Err(problem) = judge.preflight() {
            all.problem(&subject, session.config().judge_problem(index, problem));
        } else if let Some(Err(mistake)) = &exam_result {
            let message = format!(
                "it failed its exam, so it is not used: {mistake}; use a stronger \
                 model, or have it sit the exam again with `autopilot doctor --exam`"
            );
            all.problem(&subject, message);
        } else if let Some(Some(cause)) = exam_errors.get(index) {
            all.problem(&subject, cause);
        } else if exam_result.is_some() {
            all.ok(&subject, "it passed its exam");
        } else {
            let message = "it has yet to pass its exam; `autopilot doctor --exam` sets it now";
            all.warning(&subject, message);
        }
    }
    // An earlier failure is reported only when there is nothing newer to go by.
    if let Some(backoff) = &session.snapshot().judge_backoffs.all
        && !options.exam
        && !all.has_problem()
    {
        all.problem("judges", format!("when last asked, {}", backoff.cause));
    } else if session.policy().gate.panel.is_none() {
        let effect = if session.policy().dispatch_without_judge {
            "tasks start after the keyword scan alone"
        } else {
            "every task is held; add a [[judge]] to the config"
        };
        all.warning("judges", format!("there is none, so {effect}"));
    }
    Ok(())
}

async fn check_probes(session: &Session, all: &mut Checkups) {
    for probe in session.config().probes() {
        let answer = probe::ask(probe, &session.paths().root).await;
        let answer = answer.map(|yes| if yes { "says yes" } else { "says no" });
        all.result(&format!("probe {}", probe.name), answer);
    }
}

fn check_nodes(session: &Session, node_list: NodeList, all: &mut Checkups) {
    let config = session.config();
    for node in node_list.nodes {
        let subject = format!("node {}", node.name);
        let slots = counted(node.slots, "slot");
        let daily_jobs = config.node(&node.name).and_then(|node| node.daily_jobs());
        if let Some(trouble) = node.trouble {
            all.problem(&subject, trouble);
        } else if let Some(jobs) = daily_jobs {
            let jobs = counted(jobs, "job");
            all.ok(
                &subject,
                format!("{slots}, and {jobs} a day (`daily_jobs`)"),
            );
        } else {
            all.ok(&subject, slots);
        }
    }
    if config.nodes().next().is_none() {
        let message = "there is none, so nothing starts; add a [[node]] to the config";
        all.warning("nodes", message);
    }
}

/// The program is looked for on this machine only, so the check needs a node that runs here.
fn check_verify(session: &Session, all: &mut Checkups) {
    let config = session.config();
    let has_node_here = config.nodes().any(|node| !node.kind.is_remote());
    if let Some(verify) = &config.verify
        && has_node_here
    {
        let found = config.find_program(&verify.command, &session.paths().root);
        let command = verify.command.get_ref().words().join(" ");
        all.result("verify", found.map(|()| command));
    }
}

fn check_projects(session: &Session, all: &mut Checkups) {
    let entries = session.snapshot().board.entries().iter();
    let open: Vec<_> = entries
        .filter(|entry| !entry.archived && entry.task.status.is_open())
        .collect();
    for project in session.config().projects() {
        let subject = format!("project {}", project.name);
        let path = &project.path;
        let in_project = open
            .iter()
            .filter_map(|entry| project_of(session, entry))
            .filter(|found| found.name == project.name)
            .count();
        let tasks = format!("{in_project} of {}", counted(open.len(), "open task"));
        if session.paths().root.join(expand_home(path)).is_dir() {
            all.ok(&subject, format!("{tasks}, in {path}"));
        } else {
            let message = format!(
                "{tasks}; {path} is not on this machine, so the gate does not see its commits"
            );
            all.warning(&subject, message);
        }
    }
}

fn check_cooldowns(session: &Session, all: &mut Checkups) {
    for cooldown in &session.snapshot().health.cooldowns {
        if cooldown.until <= session.now() {
            continue;
        }
        if cooldown.needs_repair() {
            all.problem("nodes", describe_cooldown(cooldown));
        } else {
            all.warning("nodes", describe_cooldown(cooldown));
        }
    }
}

fn check_daemon(session: &Session, all: &mut Checkups) -> Result<()> {
    let Some(daemon) = running_daemon(session)? else {
        let message = "not running; start it with `autopilot run` or `autopilot service install`";
        all.warning("daemon", message);
        return Ok(());
    };
    let running = format!(
        "running as process {}, version {}, with {}",
        daemon.pid, daemon.version, daemon.config
    );
    let our_version = env!("CARGO_PKG_VERSION");
    if daemon.is_stuck(session.now()) {
        let minutes = (session.now() - daemon.last_pass).num_minutes();
        let message = format!("{running}, but silent for {minutes} minutes; restart it");
        all.problem("daemon", message);
    } else if daemon.version != our_version {
        let message = format!("{running}; restart it to use version {our_version}");
        all.warning("daemon", message);
    } else {
        all.ok("daemon", running);
    }
    Ok(())
}
