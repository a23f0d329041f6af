//! Any valid flow ends, whatever its runs report.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

/// Up to eight steps, each taking some of the others. A few take later ones, so cycles are offered
/// too.
fn flows() -> impl Strategy<Value = Flow> {
    let step = (
        0..3_usize,
        prop::collection::vec(any::<Index>(), 0..3),
        any::<Index>(),
        0..40_u8,
    );
    prop::collection::vec(step, 1..=8).prop_filter_map("the flow is not valid", |steps| {
        let mut contracts = Vec::<Contract>::new();
        for (at, (kind, inputs, owner, chance)) in steps.iter().enumerate() {
            let among = if *chance == 0 { steps.len() } else { at };
            let mut inputs: Vec<_> = if among == 0 {
                Vec::new()
            } else {
                inputs
                    .iter()
                    .map(|input| format!("s{}", input.index(among)))
                    .collect()
            };
            let owners: Vec<_> = contracts
                .iter()
                .filter(|contract| contract.kind == StepKind::Work)
                .map(|contract| contract.name.clone())
                .collect();
            let kind = if at == 0 {
                StepKind::Work
            } else {
                [StepKind::Work, StepKind::Check, StepKind::Review][*kind]
            };
            let owner = (at > 0 && (kind != StepKind::Work || *chance > 30))
                .then(|| owner.get(&owners).clone());
            inputs.extend(owner.clone());
            contracts.push(Contract {
                inputs,
                ..contract(&format!("s{at}"), kind, &[], owner.as_deref())
            });
        }
        accepted(contracts)
    })
}

fn ends() -> impl Strategy<Value = (Exit, String)> {
    let report = |result: &str| Just((Exit::Code(0), result.to_owned()));
    let finding = |(text, owner)| {
        (
            Exit::Code(0),
            format!(r#"{{"findings": [{{"text": "f{text}", "owner": "s{owner}"}}]}}"#),
        )
    };
    let crashes = prop::sample::select(vec![Exit::Code(1), Exit::Lost, Exit::TimedOut]);
    prop_oneof![
        24 => report(CLEAN),
        8 => (0..3, 0..8).prop_map(finding),
        1 => report(r#"{"code": "stale_context"}"#),
        1 => report(r#"{"code": "missing_source"}"#),
        1 => crashes.prop_map(|exit| (exit, String::new())),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1_000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_accepted_flow_ends_within_its_cap_and_passes_only_on_fresh_results(
        flow in flows(),
        cap in 1..5_u32,
        script in prop::collection::vec((any::<Index>(), ends()), 1..40),
    ) {
        let mut job = TestJob { flow: Flow { rounds: Some(cap), ..flow }, runs: Vec::new() };
        // In each attempt a step may run once, and a review once more to confirm.
        let most_runs = job.flow.steps.len() * cap as usize * 2;
        let mut script = script.into_iter().cycle();
        while job.outcome().is_none() {
            let (choice, (exit, result)) = script.next().unwrap();
            let due = job.due();
            let live: Vec<_> = (0..job.runs.len())
                .filter(|&at| job.runs[at].end.is_none())
                .collect();
            prop_assert!(due.len() + live.len() > 0 && job.runs.len() <= most_runs);
            match choice.index(due.len() + live.len()) {
                at if at < due.len() => drop(job.start(&due[at])),
                at => job.end(live[at - due.len()], exit, &result),
            }
        }
        let history = RunHistory(&job.runs);
        let outcome = job.outcome().unwrap();
        for run in &job.runs {
            prop_assert!(run.end.is_some());
            prop_assert!(run.params.round <= run.attempt && run.attempt <= cap);
        }
        prop_assert_ne!(outcome.code, Some(FailureCode::ManualReview));
        for step in &job.flow.steps {
            let own = job.runs.iter().filter(|run| run.step == step.contract.name);
            prop_assert!(own.filter(|run| run.kind.is_work()).count() <= cap as usize);
            if outcome.kind == JobOutcomeKind::Done {
                let latest = |step: &Step| history.latest(&step.contract.name).unwrap();
                prop_assert_eq!(latest(step).outcome(), Some(&RunOutcome::Done));
                for &above in &step.upstream {
                    prop_assert!(latest(&job.flow.steps[above]).id < latest(step).id);
                }
            }
        }
    }
}
