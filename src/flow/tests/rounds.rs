use super::*;

fn standard(checked: bool) -> Play {
    let check = checked.then(|| VerifyCommand {
        command: vec!["check".into()],
        timeout: Default::default(),
    });
    Play {
        flow: Flow::standard(check),
        runs: Vec::new(),
    }
}

/// Plays one run after another, and gives each as `kind attempt +wait`.
fn story(play: &mut Play, exits: &[Exit]) -> Vec<String> {
    let tell = |exit: &Exit| {
        let next = play.due().remove(0);
        let at = play.start(&next);
        play.end(at, exit.clone(), "");
        format!(
            "{:?} {} +{}",
            next.kind,
            next.attempt,
            next.not_before.map_or(0, |at| at.timestamp())
        )
    };
    exits.iter().map(tell).collect()
}

fn reviewed() -> Play {
    Play::of([
        work("write", &[TASK]),
        contract("review", StepKind::Review, &["write"], Some("write")),
    ])
}

#[test]
fn every_kind_of_failure_spends_the_same_budget_with_a_capped_backoff() {
    let play = &mut standard(false);
    assert_eq!(
        story(play, &[Exit::Code(1), Exit::Lost, Exit::TimedOut]),
        ["Work 1 +0", "Work 2 +5", "Work 3 +8"]
    );
    assert_eq!(
        play.outcome().unwrap().code,
        Some(FailureCode::DeadlineExceeded)
    );
}

#[test]
fn a_failed_check_returns_to_the_work_and_a_lost_one_does_not() {
    let play = &mut standard(true);
    let story = story(
        play,
        &[
            Exit::Code(0),
            Exit::Code(1),
            Exit::Code(0),
            Exit::Lost,
            Exit::Code(0),
        ],
    );
    assert_eq!(
        story,
        [
            "Work 1 +0",
            "Check 1 +0",
            "Rework 2 +0",
            "Check 2 +0",
            "Check 3 +8"
        ]
    );
    assert!(play.is_done());
}

#[test]
fn already_done_is_checked_like_any_other_claim() {
    let play = &mut standard(true);
    assert_eq!(
        play.report("work", r#"{"outcome": "already_done"}"#)
            .outcome(),
        None
    );
    assert_eq!(
        play.pass(&["verify"]).outcome().unwrap().kind,
        JobOutcomeKind::AlreadyDone
    );
}

#[test]
fn a_run_that_never_started_spends_no_attempt() {
    assert_eq!(
        story(&mut standard(false), &[Exit::NeverStarted, Exit::Code(0)]),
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
    let play = &mut Play::of(steps);
    play.pass(&["a", "b"]).find("a1", &["wrong"]);
    assert_eq!(
        play.due_steps(),
        ["a2", "b1"],
        "the round's other checks have their say first"
    );
    assert_eq!(play.pass(&["a2", "b1"]).due_steps(), ["a"]);
    assert_eq!(
        play.pass(&["a"]).due_steps(),
        ["a1", "a2"],
        "a pass on the old work no longer counts"
    );
    assert!(play.pass(&["a1", "a2"]).is_done());
}

#[test]
fn work_waits_for_the_check_of_what_it_builds_on() {
    let play = &mut Play::of([
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("vet", &["plan"]),
    ]);
    assert_eq!(play.pass(&["plan"]).due_steps(), ["vet"]);
    assert_eq!(play.pass(&["vet"]).due_steps(), ["build"]);
}

#[test]
fn each_finding_goes_to_its_owner_and_never_to_the_checker() {
    let play = &mut Play::of([
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("test", &["build"]),
    ]);
    let findings = r#"{"findings": [{"text": "no such API", "owner": "plan"}, {"text": "a typo", "owner": "test"}]}"#;
    assert_eq!(
        play.pass(&["plan", "build"])
            .report("test", findings)
            .due_steps(),
        ["plan"]
    );
    let told = |step| ["no such API", "a typo"].map(|finding| play.prompt(step).contains(finding));
    assert_eq!(
        ["plan", "build", "test"].map(told),
        [[true, false], [false, true], [false, false]]
    );
    assert!(play.pass(&["plan", "build", "test"]).is_done());
    assert_eq!(RunHistory(&play.runs).trend(), [2, 0]);
}

#[test]
fn a_changed_contract_reopens_its_step_and_those_below_without_spending_a_round() {
    let mut steps = [
        work("plan", &[TASK]),
        work("build", &["plan"]),
        check("test", &["build"]),
    ];
    let play = &mut Play::of(steps.clone());
    play.pass(&["plan", "build", "test"]);
    (steps[0].keywords, steps[1].pass) = (vec!["design".into()], "it is fast too".into());
    play.flow = Play::of(steps).flow;
    assert_eq!(
        (play.due_steps(), play.due()[0].attempt),
        (vec!["build"], 1)
    );
    assert!(play.prompt("build").contains("contract has changed"));
    assert!(play.pass(&["build", "test"]).is_done());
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

    let play = &mut reviewed();
    play.pass(&["write"])
        .find("review", &["one", "two"])
        .pass(&["write"])
        .find("review", &["two"]);
    assert_eq!(
        ["] one", "] two"].map(|finding| play.prompt("write").contains(finding)),
        [false, true]
    );
    assert!(
        play.pass(&["write", "review"]).is_done(),
        "the second review found nothing new"
    );
}

#[test]
fn a_finding_that_still_stands_never_closes_a_review() {
    let play = &mut reviewed();
    for _ in 0..3 {
        play.pass(&["write"]).find("review", &["the same"]);
    }
    assert_eq!(
        play.outcome().unwrap().cause,
        "failed at `review` after 3 attempts; findings by round: 1, 1, 1; open: the same"
    );
}

#[test]
fn a_reply_grants_one_more_budget_and_reaches_only_work_and_whoever_asked() {
    let play = &mut reviewed();
    for _ in 0..3 {
        play.pass(&["write"]).find("review", &["wrong"]);
    }
    play.reply("use the old API");
    assert_eq!(
        ["write", "review"].map(|step| play.prompt(step).contains("old API")),
        [true, false]
    );
    play.pass(&["write"]).report(
        "review",
        r#"{"code": "manual.review", "summary": "Is blue right?"}"#,
    );
    assert_eq!(
        play.outcome().unwrap().code,
        Some(FailureCode::ManualReview)
    );
    play.reply("yes, blue");
    assert_eq!(play.due_steps(), ["review"]);
    assert!(
        play.prompt("review")
            .contains("> Is blue right?\n\nThe answer:\n> yes, blue")
    );
}
