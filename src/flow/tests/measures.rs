use serde_json::{Value, json};

use super::*;

fn counting(planned: Value, count: Value) -> Play {
    let axes = [("screens".to_owned(), vec!["mismatching".to_owned()])].into();
    let mut play = Play::of([
        work("build", &[TASK]),
        Contract {
            axes,
            ..check("look", &["build"])
        },
    ]);
    play.report("build", &json!({"assigns": planned}).to_string());
    play.report("look", &json!({"counts": {"screens": count}}).to_string());
    play
}

#[test]
fn a_count_without_a_sound_denominator_is_a_failed_measurement_and_blames_no_work() {
    for (count, cause) in [
        (
            json!({"assigned": 0, "matching": 0, "mismatching": 0}),
            "nothing was measured",
        ),
        (
            json!({"assigned": 62, "matching": 3, "mismatching": 0}),
            "its parts add up to 3",
        ),
        (
            json!({"assigned": 62, "matching": 3, "mismatching": 0, "skipped": 59}),
            "3 of 62 matching, 0 mismatching, 59 skipped",
        ),
        (
            json!({"assigned": 3, "matching": 3, "mismatching": 0}),
            "it counted 3, and `build` assigned 62",
        ),
        (
            json!({"assigned": 62, "matching": 62}),
            "`mismatching` was not reported",
        ),
        (
            json!({"assigned": 62, "matching": 63, "mismatching": -1}),
            "`mismatching` is not a whole number",
        ),
        (
            json!({"assigned": 62, "matching": 62, "mismatching": 0, "skipped": "2"}),
            "`skipped` is not a whole number",
        ),
        (
            json!({"assigned": 62, "matching": 62, "mismatching": 0, "crashes": 4}),
            "some as `crashes`",
        ),
        (
            json!({"assigned": 62, "matching": u32::MAX, "mismatching": 63}),
            "its parts add up to 4294967358",
        ),
    ] {
        let play = counting(json!({"screens": 62}), count);
        let (code, message) = play.last_failure().unwrap();
        assert!(
            code == FailureCode::MeasurementFailed && message.contains(cause),
            "{message}"
        );
        assert_eq!(play.due_steps(), ["look"]);
    }
}

#[test]
fn a_mismatch_fails_the_work_whatever_the_exit_status() {
    assert!(
        counting(
            json!({}),
            json!({"assigned": 5, "matching": 5, "mismatching": 0})
        )
        .is_done()
    );
    let play = counting(
        json!({}),
        json!({"assigned": 5, "matching": 3, "mismatching": 2}),
    );
    assert_eq!(play.due_steps(), ["build"]);
    assert!(
        play.prompt("build")
            .contains("screens: 3 of 5 matching, 2 mismatching")
    );
}

#[test]
fn a_check_that_says_it_failed_has_failed() {
    let play = &mut Play::of([work("build", &[TASK]), check("test", &["build"])]);
    play.pass(&["build"])
        .report("test", r#"{"outcome": "failed", "summary": "two are red"}"#);
    assert_eq!(
        play.last_failure(),
        Some((
            FailureCode::VerificationFailed,
            "the check failed: two are red"
        ))
    );
}

#[test]
fn a_review_that_says_nothing_of_findings_has_not_passed() {
    let play = &mut Play::of([
        work("write", &[TASK]),
        contract("review", StepKind::Review, &["write"], Some("write")),
    ]);
    play.pass(&["write"])
        .report("review", r#"{"outcome": "done", "summary": "Looks good"}"#);
    assert_eq!(
        play.last_failure().unwrap().0,
        FailureCode::MeasurementFailed
    );
}

#[test]
fn a_build_that_is_not_named_is_not_the_same_build() {
    for (made, seen, code) in [
        (r#"{"build": "b2"}"#, "", FailureCode::MeasurementFailed),
        ("", r#"{"build": "b2"}"#, FailureCode::StaleContext),
    ] {
        let play = &mut Play::of([
            work("build", &[TASK]),
            Contract {
                same_build: true,
                ..check("test", &["build"])
            },
        ]);
        assert_eq!(
            play.report("build", made)
                .report("test", seen)
                .last_failure()
                .unwrap()
                .0,
            code
        );
    }
}

#[test]
fn only_declared_decisions_of_the_runs_that_stand_are_exported() {
    let plan = Contract {
        exports: vec!["db".into()],
        ..work("plan", &[TASK])
    };
    let play = &mut Play::of([plan, check("vet", &["plan"])]);
    play.report("plan", r#"{"decisions": {"db": "Use files"}}"#)
        .find("vet", &["too slow"]);
    play.report(
        "plan",
        r#"{"decisions": {"db": "Use\n## SQLite", "budget": "Double it"}}"#,
    )
    .pass(&["vet"]);
    let exported: Vec<_> = exports(&play.flow, RunHistory(&play.runs))
        .into_iter()
        .map(|it| it.decision)
        .collect();
    assert_eq!(exported, ["Use ## SQLite"]);
}

#[test]
fn a_mismatch_on_an_axis_that_the_contract_lacks_is_no_pass() {
    for (matching, passes) in [(2, true), (1, false)] {
        let play = &mut Play::of([work("build", &[TASK]), check("look", &["build"])]);
        let result = json!({"counts": {"screens": {"assigned": 2, "matching": matching}}});
        assert_eq!(
            play.pass(&["build"])
                .report("look", &result.to_string())
                .is_done(),
            passes
        );
    }
}
