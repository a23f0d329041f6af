//! Attempts, rounds and rework: which steps are due after each result.

use super::*;

fn standard(checked: bool) -> TestJob {
    let check = checked.then(|| VerifyCommand {
        command: vec!["check".into()],
        timeout: Default::default(),
    });
    TestJob {
        flow: Flow::standard(check),
        runs: Vec::new(),
    }
}

/// Ends one run after another, and gives each as `kind attempt +wait`.
fn run_in_turn(job: &mut TestJob, exits: &[Exit]) -> Vec<String> {
    let run_next = |exit: &Exit| {
        let next = job.due().remove(0);
        let at = job.start(&next);
        job.end(at, exit.clone(), "");
        format!(
            "{:?} {} +{}",
            next.kind,
            next.attempt,
            next.not_before.map_or(0, |at| at.timestamp())
        )
    };
    exits.iter().map(run_next).collect()
}

fn reviewed() -> TestJob {
    TestJob::of([
        work("write", &[TASK]),
        contract("review", StepKind::Review, &["write"], Some("write")),
    ])
}

#[test]
fn every_kind_of_failure_spends_the_same_budget_with_a_capped_backoff() {
    let job = &mut standard(false);
    assert_eq!(
        run_in_turn(job, &[Exit::Code(1), Exit::Lost, Exit::TimedOut]),
        ["Work 1 +0", "Work 2 +5", "Work 3 +8"]
    );
    assert_eq!(
        job.outcome().unwrap().code,
        Some(FailureCode::DeadlineExceeded)
    );
}

#[test]
fn a_failed_check_returns_to_the_work_and_a_lost_one_does_not() {
    let job = &mut standard(true);
    let runs = run_in_turn(
        job,
        &[
            Exit::Code(0),
            Exit::Code(1),
            Exit::Code(0),
            Exit::Lost,
            Exit::Code(0),
        ],
    );
    assert_eq!(
        runs,
        [
            "Work 1 +0",
            "Check 1 +0",
            "Rework 2 +0",
            "Check 2 +0",
            "Check 3 +8"
        ]
    );
    assert!(job.is_done());
}

#[test]
fn already_done_is_checked_like_any_other_outcome() {
    let job = &mut standard(true);
    assert_eq!(
        job.report("work", r#"{"outcome": "already_done"}"#)
            .outcome(),
        None
    );
    assert_eq!(
        job.pass(&["verify"]).outcome().unwrap().kind,
        JobOutcomeKind::AlreadyDone
    );
}

#[test]
fn a_run_that_never_started_spends_no_attempt() {
    assert_eq!(
        run_in_turn(&mut standard(false), &[Exit::NeverStarted, Exit::Code(0)]),
        ["Work 1 +0", "Work 1 +0"]
    );
}

#[test]
fn rework_invalidates_exactly_what_is_downstream() {
    let steps = [
        work("a", &[TASK]),
        work("b", &[TASK]),
        check("a1", &["a"]),
        check("a2", &["a"]),
        check("b1", &["b"]),
    ];
    let job = &mut TestJob::of(steps);
    job.pass(&["a", "b"]).find("a1", &["wrong"]);
    assert_eq!(
        job.due_steps(),
        ["a2", "b1"],
        "the round's other checks have their say first"
    );
    assert_eq!(job.pass(&["a2", "b1"]).due_steps(), ["a"]);
    assert_eq!(
        job.pass(&["a"]).due_steps(),
        ["a1", "a2"],
        "a pass on the old work no longer counts"
    );
    assert!(job.pass(&["a1", "a2"]).is_done());
}

#[test]
fn work_waits_for_the_check_of_what_it_builds_on() {
    let job = &mut TestJob::of([
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("vet", &["plan"]),
    ]);
    assert_eq!(job.pass(&["plan"]).due_steps(), ["vet"]);
    assert_eq!(job.pass(&["vet"]).due_steps(), ["build"]);
}

#[test]
fn each_finding_goes_to_its_owner_and_never_to_the_checker() {
    let job = &mut TestJob::of([
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("test", &["build"]),
    ]);
    let findings = r#"{"findings": [{"text": "no such API", "owner": "plan"}, {"text": "a typo", "owner": "test"}]}"#;
    assert_eq!(
        job.pass(&["plan", "build"])
            .report("test", findings)
            .due_steps(),
        ["plan"]
    );
    let told = |step| ["no such API", "a typo"].map(|finding| job.prompt(step).contains(finding));
    assert_eq!(
        ["plan", "build", "test"].map(told),
        [[true, false], [false, true], [false, false]]
    );
    assert!(job.pass(&["plan", "build", "test"]).is_done());
    assert_eq!(RunHistory(&job.runs).trend(), [2, 0]);
}

#[test]
fn a_changed_contract_reopens_its_step_and_those_below_without_spending_a_round() {
    let mut steps = [
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("test", &["build"]),
    ];
    let job = &mut TestJob::of(steps.clone());
    job.pass(&["plan", "build", "test"]);
    steps[0].keywords = vec!["design".into()];
    steps[1].pass = "it is fast too".into();
    job.flow = TestJob::of(steps).flow;
    assert_eq!((job.due_steps(), job.due()[0].attempt), (vec!["build"], 1));
    assert!(job.prompt("build").contains("contract has changed"));
    assert!(job.pass(&["build", "test"]).is_done());
}

#[test]
fn a_review_closes_after_two_in_a_row_with_nothing_new() {
    assert!(!reviewed().pass(&["write", "review"]).is_done());
    assert!(reviewed().pass(&["write", "review", "review"]).is_done());
    assert_eq!(
        reviewed()
            .pass(&["write", "review"])
            .find("review", &["late"])
            .due_steps(),
        ["write"]
    );

    let job = &mut reviewed();
    job.pass(&["write"])
        .find("review", &["one", "two"])
        .pass(&["write"])
        .find("review", &["two"]);
    assert_eq!(
        ["] one", "] two"].map(|finding| job.prompt("write").contains(finding)),
        [false, true]
    );
    assert!(
        job.pass(&["write", "review"]).is_done(),
        "the second review found nothing new"
    );
}

#[test]
fn a_finding_that_is_repeated_never_closes_a_review() {
    let job = &mut reviewed();
    for _ in 0..3 {
        job.pass(&["write"]).find("review", &["the same"]);
    }
    assert_eq!(
        job.outcome().unwrap().cause,
        "failed at `review` after 3 attempts; findings by round: 1, 1, 1; open: the same"
    );
}

#[test]
fn a_reply_grants_one_more_budget_and_reaches_only_work_and_whoever_asked() {
    let job = &mut reviewed();
    for _ in 0..3 {
        job.pass(&["write"]).find("review", &["wrong"]);
    }
    job.reply("use the old API");
    assert_eq!(
        ["write", "review"].map(|step| job.prompt(step).contains("old API")),
        [true, false]
    );
    job.pass(&["write"]).report(
        "review",
        r#"{"code": "manual.review", "summary": "Is blue right?"}"#,
    );
    assert_eq!(job.outcome().unwrap().code, Some(FailureCode::ManualReview));
    job.reply("yes, blue");
    assert_eq!(job.due_steps(), ["review"]);
    assert!(
        job.prompt("review")
            .contains("> Is blue right?\n\nThe answer:\n> yes, blue")
    );
}
