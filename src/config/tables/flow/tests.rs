//! Breaks the documented example in one way at a time, and checks how it is refused.

use super::*;
use crate::{config::ConfigText, flow::Catalog, model::Task};

const EXAMPLE: &str = include_str!("../../../../docs/examples/screens/config/autopilot.toml");

fn parse(text: &str) -> Result<Config, Diagnostic> {
    Config::parse(ConfigText {
        name: "autopilot.toml".into(),
        text: Some(text.into()),
    })
}

/// Changes the example, and expects a refusal that holds `words` and points at the table named
/// `table`.
#[track_caller]
fn refuses(old: &str, new: &str, table: &str, words: &str) {
    assert!(EXAMPLE.contains(old));
    let text = EXAMPLE.replacen(old, new, 1);
    let line = text
        .lines()
        .position(|line| line == format!("name = \"{table}\""))
        .unwrap();
    let error = parse(&text).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("autopilot.toml:{line}: ")) && error.contains(words),
        "{error}"
    );
}

#[test]
fn the_three_counts_must_agree() {
    assert_eq!(
        parse(EXAMPLE).unwrap().flows.tally,
        SubflowCounts {
            declared: 6,
            contract_rows: 6,
            keyword_rows: 6
        }
    );
    refuses(
        r#""join"]"#,
        r#""join", "ship"]"#,
        "screens",
        "declared subflows 7, contract rows 6, keyword rows 6",
    );
    refuses(
        r#", "join"]"#,
        "]",
        "join",
        "declared subflows 5, contract rows 6, keyword rows 6",
    );
    refuses(
        "keywords = []\n",
        "",
        "verify",
        "declared subflows 6, contract rows 6, keyword rows 5",
    );
}

#[test]
fn a_missing_contract_field_is_refused() {
    refuses("inputs = [\"task\"]\n", "", "plan", "has no `inputs`");
    refuses(
        "outputs = [\"report.txt\"]\n",
        "",
        "join",
        "has no `outputs`",
    );
    refuses("pass = \"Each", "# \"Each", "implement", "has no `pass`");
    refuses(
        "returns_to = \"implement\"",
        "kind = \"check\"",
        "verify",
        "has no `returns_to`",
    );
    refuses(
        "command = [\"sh\", \"steps/join.sh\"]",
        "kind = \"check\"",
        "join",
        "has no `command`",
    );
}

#[test]
fn an_unknown_input_is_refused() {
    refuses(
        r#"["task", "plan"]"#,
        r#"["task", "plna"]"#,
        "implement",
        "unknown input `plna`",
    );
    refuses(
        r#"["verify/log"] "#,
        r#"["verify/logs"] "#,
        "verify/screen",
        "unknown input `verify/logs`",
    );
    refuses(
        "[[flow]]",
        "[[flow]]\nname = 'bare'\nsteps = ['implement']\n[[flow]]",
        "implement",
        "unknown input `plan`",
    );
}

#[test]
fn a_cycle_is_refused() {
    refuses(
        r#"["task"]"#,
        r#"["verify"]"#,
        "plan",
        "cycle: plan takes verify takes implement takes plan",
    );
}

#[test]
fn a_keyword_claimed_twice_is_refused() {
    refuses(
        r#""화면""#,
        r#""PLAN""#,
        "implement",
        "`PLAN` is claimed by `plan` and by `implement`",
    );
    refuses(
        "steps = ",
        "keywords = '화면'\nsteps = ",
        "screens",
        "claimed by `implement` and by `screens`",
    );
}

#[test]
fn a_forbidden_input_is_refused_however_it_would_arrive() {
    let inputs = r#"["plan", "implement"]"#;
    refuses(
        inputs,
        r#"["implement", "verify/log"]"#,
        "verify/screen",
        "`verify/log`, which reaches it as an input",
    );
    refuses(
        "same_build",
        "never = 'plan'\nsame_build",
        "verify",
        "`plan`, which reaches it through `implement`",
    );
    refuses(
        "pass = \"Each",
        "never = 'join'\npass = \"Each",
        "implement",
        "`join`, which reaches it as findings",
    );
}

#[test]
fn a_step_that_returns_to_itself_or_to_no_work_above_it_is_refused() {
    refuses(
        r#"returns_to = "implement""#,
        r#"returns_to = "verify""#,
        "verify",
        "returns to itself",
    );
    refuses(
        r#"returns_to = "implement""#,
        r#"returns_to = "join""#,
        "verify",
        "is not work that it takes",
    );
}

#[test]
fn output_that_feeds_a_step_needs_a_review_or_a_waiver() {
    let check = r#"pass = ["sh", "steps/plan.sh"]"#;
    refuses(
        check,
        "pass = 'It is complete.'",
        "plan",
        "feeds `implement` unreviewed",
    );
    refuses(
        check,
        "pass = 'It is complete.'\nwaiver = ' '",
        "plan",
        "feeds `implement` unreviewed",
    );
    assert!(
        parse(&EXAMPLE.replace(
            check,
            "pass = 'It is complete.'\nwaiver = 'It is three lines.'"
        ))
        .is_ok()
    );
}

#[test]
fn names_cannot_clash_or_lead_out_of_a_folder() {
    refuses(
        r#"name = "screens""#,
        r#"name = "work""#,
        "work",
        "is built in",
    );
    refuses(
        r#"name = "join""#,
        r#"name = "plan/pass""#,
        "plan/pass",
        "is taken",
    );
    assert!(
        parse(&EXAMPLE.replace("report.txt", "../report.txt"))
            .unwrap_err()
            .to_string()
            .contains("joined by `/`")
    );
}

#[test]
fn a_task_picks_its_flow_by_name_then_by_keyword_then_by_default() {
    let more = "[[flow]]\nname = 'draft'\nsteps = 'plan'\ndefault = true\n\
                [[flow]]\nname = 'hot'\nkeywords = 'hotfix'\nsteps = 'plan'";
    let Flows {
        declared, default, ..
    } = parse(&format!("{EXAMPLE}{more}")).unwrap().flows;
    let catalog = Catalog {
        standard: flow::Flow::standard(None),
        declared,
        default,
        ..Catalog::default()
    };
    let picked = |title: &str, flow: Option<&str>| {
        let attributes = crate::model::Attributes {
            flow: flow.map(String::from),
            ..Default::default()
        };
        let task = Task {
            title: title.into(),
            attributes: attributes.into(),
            ..Task::default()
        };
        catalog
            .for_task(&task)
            .map_or_else(|cause| cause, |flow| flow.name.clone())
    };
    assert_eq!(picked("Water the plants", None), "draft");
    assert_eq!(picked("결제를 설계한다", None), "draft");
    assert_eq!(picked("결제 화면을 설계한다", None), "screens");
    assert_eq!(picked("Hotfix the login", None), "hot");
    assert_eq!(picked("결제 화면", Some("work")), "work");
    assert!(picked("Hotfix the screens", None).contains("belong to different flows"));
}

#[test]
fn inputs_that_would_overwrite_each_other_are_refused() {
    refuses(
        r#"["screens.txt"]"#,
        r#"["Report.json"]"#,
        "plan",
        "two things at $AUTOPILOT_INPUTS/plan/report.json",
    );
    refuses(
        "outputs = []\npass = \"The app",
        "outputs = ['log']\npass = \"The app",
        "join",
        "two things at $AUTOPILOT_INPUTS/verify/log;",
    );
}
