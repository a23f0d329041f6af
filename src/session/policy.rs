//! Turns the config into the settings of the pure modules.

use chrono::TimeDelta;

use crate::{
    clock::delta,
    config::{Config, MergeMode, OnStale, Project, WithoutJudge},
    flow::{Catalog, Retry, VerifyCommand},
    gate,
    model::ProjectCheck,
    panel::Panel,
    plan,
};

/// How a session takes the files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SessionMode {
    /// New text must settle first.
    Watching,
    /// New text counts at once.
    Immediate,
    /// New text counts at once, and no judge will be asked.
    WithoutJudges,
}

pub(super) fn of(config: &Config, panel: &Panel, mode: SessionMode) -> plan::Policy {
    let slowest_probe = config
        .probes()
        .map(|probe| probe.timeout)
        .max()
        .unwrap_or_default();
    let check = config.verify.as_ref().map(|verify| VerifyCommand {
        command: verify.command.get_ref().words().into(),
        timeout: verify.timeout,
    });
    let nodes = config.nodes().map(|node| plan::NodePolicy {
        name: node.name.clone(),
        tags: node.tags.clone(),
        slots: node.slots.get(),
        aliases: node.aliases.clone(),
        account: node.account.clone(),
        limits: plan::Limits {
            hours: node.hours.clone(),
            jobs: node.daily_jobs(),
            runs: None,
            usd: node.daily_usd,
        },
        metering: metering(node),
        is_pulled: node.kind == crate::config::NodeKind::Pull,
        worktrees: node.worktree_site().map(|site| plan::Worktrees {
            site,
            is_remote: node.kind.is_remote(),
        }),
    });
    let projects: Vec<_> = config
        .projects()
        .map(|project| plan::ProjectMatcher::new(&project.name, &project.words))
        .collect();
    plan::Policy {
        gate: gate::GatePolicy {
            panel: panel.spec(),
            projects: projects.clone(),
            probes: config.probes().map(gate::ProbeSpec::from).collect(),
            settle: if mode == SessionMode::Watching {
                delta(config.gate.settle)
            } else {
                TimeDelta::zero()
            },
            judges_muted: mode == SessionMode::WithoutJudges,
        },
        close_stale: config.gate.on_stale == OnStale::Close,
        dispatch_without_judge: config.gate.without_judge == WithoutJudge::Dispatch,
        steal_after: delta(config.gate.steal_after),
        max_close_share: config.gate.max_close_share,
        // The first answer must still be good when the slowest comes.
        probe_answer_lifetime: delta(slowest_probe) + TimeDelta::seconds(30),
        flows: Catalog::new(
            &config.flows.declared,
            config.flows.default,
            check,
            project_checks(config),
        ),
        approval_words: config.approval.words.clone(),
        retry: Retry {
            attempts: config.retry.attempts.get(),
            backoff: delta(config.retry.backoff),
            max_backoff: delta(config.retry.max_backoff),
        },
        nodes: nodes.collect(),
        limits: plan::Limits {
            hours: config.dispatch.hours.clone(),
            jobs: None,
            runs: config.dispatch.daily_runs,
            usd: config.dispatch.daily_usd,
        },
        projects,
        merging: merge_policies(config),
    }
}

fn merge_policies(config: &Config) -> Vec<plan::MergePolicy> {
    let policy = |project: Option<&Project>| {
        let name = project.map(|project| project.name.as_str());
        let check = config.check_of(project);
        plan::MergePolicy {
            project: name.map(String::from),
            check: check.map(|(command, _)| ProjectCheck::new(name, command)),
            is_auto: config.merge_mode(project) == MergeMode::Auto,
            push: config.push_remote(project).map(String::from),
        }
    };
    config.projects_or_none().map(policy).collect()
}

fn project_checks(config: &Config) -> impl Iterator<Item = (String, VerifyCommand)> {
    let with_own_check = config.projects().filter(|project| project.verify.is_some());
    with_own_check.filter_map(|project| {
        let (command, timeout) = config.check_of(Some(project))?;
        let command = command.into();
        Some((project.name.clone(), VerifyCommand { command, timeout }))
    })
}

fn metering(node: &crate::config::Node) -> plan::Metering {
    if node.agent.is_some_and(|agent| agent.takes_an_allowance()) {
        plan::Metering::Limited
    } else if node.lacks_prices() {
        plan::Metering::Unknown
    } else {
        plan::Metering::Estimated
    }
}
