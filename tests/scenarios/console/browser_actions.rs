//! In a real browser, a press does one thing, to what was shown, and nothing that was typed is
//! lost.

use std::sync::{Arc, Mutex, mpsc};

use axum::{Router, http::HeaderMap};
use serde_json::json;

use crate::{
    console::{
        browser::{DESKTOP, PHONE},
        stale_views::{ASK, CODE, FAMILY},
    },
    dispatch::running::unjudged,
    support::{
        NO_JUDGE, Workspace, assert_has, browser::Browser, column, judge::StandIn, node, serve,
        wait_until,
    },
    worktrees::worked,
};

const ANSWER_BOX: &str = "//textarea[@aria-label='Your answer']";
const DECISION_BOX: &str = "//*[@id='decision']";
const ENTER: &str = "\u{e007}";
const IS_IDLE: &str = "!document.querySelector('[aria-busy], [aria-disabled]')";

fn judged(tasks: &str, judge: &StandIn) -> Workspace {
    Workspace::new(tasks, &format!("[gate]\nsettle = '0s'\n{}", judge.config()))
}

fn wait_for_question_of(workspace: &Workspace, run: &str) {
    wait_until(&format!("{run} has asked"), || {
        column(&workspace.json(&["inbox"])["items"], &["run"]).contains(&run.to_owned())
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_double_tap_is_one_action() {
    let tasks: String = (1..=7)
        .map(|number| format!("- [ ] T00{number} Deploy part {number}\n"))
        .collect();
    let workspace = Workspace::new(
        &tasks,
        &format!("{NO_JUDGE}[approval]\nwords = ['deploy']\n"),
    );
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, PHONE);
    let commands = |words: &str| {
        browser.wait_until(IS_IDLE);
        workspace
            .run(&["logs"])
            .lines()
            .filter(|line| line.contains(words))
            .count()
    };
    let presses = [
        ("Inbox", "Approve", "approved"),
        ("Gate", "Close", "by you"),
        ("Closed", "Undo close", "kept"),
    ];
    for (view, button, logged) in presses {
        if view == "Closed" {
            workspace.run(&["close", "T007", "--reason", "one more to undo"]);
        }
        browser.evaluate("scrollTo(0, 0)");
        browser.click(view);
        browser.wait_until(&format!(
            "[...document.querySelectorAll('[aria-current]')].some(it => \
             it.innerText.includes({view:?}))"
        ));
        for (earlier, gap) in [120, 350].into_iter().enumerate() {
            browser.double_tap(button, gap);
            assert_eq!(commands(logged), earlier + 1, "{button} after {gap} ms");
        }
    }
    browser.double_tap("Pause", 350);
    browser.wait_for(".mode", "Paused");
    assert_eq!(commands("resumed"), 0);

    browser.evaluate("document.querySelector('.mode button').focus()");
    browser.press_keys(&ENTER.repeat(2), 200);
    assert_eq!(
        (
            commands("resumed"),
            &workspace.json(&["status"])["paused_since"]
        ),
        (1, &json!(null))
    );
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_answer_reaches_only_the_question_that_it_was_written_for_and_in_its_own_words() {
    let workspace = unjudged("- [ ] T001 Migrate\n", 1, ASK, "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Inbox");
    browser.wait_for("h1", "Inbox");
    browser.type_into(ANSWER_BOX, CODE);

    // The page moves on to the next question under the draft.
    workspace.run(&["answer", "T001", "No"]);
    browser.wait_for(".matter", "run r2");
    browser.click("Answer");
    browser.wait_until(IS_IDLE);
    browser.wait_for("#toast", "has changed since you looked");
    assert_eq!(workspace.started().len(), 2);
    browser.click("Answer");
    browser.wait_for(".matter", "run r3");
    assert_has(workspace.prompt("r3"), CODE);

    // A tab in the background hears of no change.
    browser.wait_until(IS_IDLE);
    browser.evaluate(
        "(Object.defineProperty(document, 'hidden', {value: true}), document.dispatchEvent(new \
         Event('visibilitychange')))",
    );
    browser.type_into(ANSWER_BOX, "Yes");
    workspace.run(&["answer", "T001", "No"]);
    wait_for_question_of(&workspace, "r4");
    browser.wait_for(".matter", "run r3");
    browser.click("Answer");
    browser.wait_until(IS_IDLE);
    browser.wait_for("#toast", "has changed since you looked");
    assert_eq!(workspace.started().len(), 4);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_diff_beside_the_button_is_the_one_that_it_accepts() {
    let workspace = worked(
        "- [ ] T001 A\n",
        &format!("echo \"$AUTOPILOT_RUN_ID: {CODE}\" >a.js"),
        "",
    );
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".change pre", &format!("+r1: {CODE}"));
    browser.type_into("//textarea[@aria-label='What should change']", "Once more");
    browser.click("Send back");
    wait_for_question_of(&workspace, "r2");
    browser.wait_for(".change pre", &format!("+r2: {CODE}"));
    browser.wait_for(".side .notice", "Run r2 has replaced them");
    assert_eq!(
        browser.evaluate("[location.pathname, document.body.textContent.includes('+r1')]"),
        json!(["/runs/r1", false])
    );
    browser.click("Merge");
    workspace.wait_for_line("[x] T001");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_preview_counts_subtasks_and_says_when_the_judge_failed() {
    let judge = StandIn::tampering(
        &[("colour schemes", "dark blue", "superseded")],
        |asked, reply| {
            if asked.text.contains("gibberish") {
                "I would rather not".into()
            } else {
                reply.to_string()
            }
        },
    );
    let workspace = judged(FAMILY, &judge);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Gate");
    browser.type_into(DECISION_BOX, "The page is dark blue");
    browser.click("Preview");
    browser.wait_for("#killed b", "It would stop 3 tasks.");
    browser.type_into(DECISION_BOX, ", and gibberish");
    browser.wait_for("#killed[data-outdated]", "3 tasks");
    browser.click("Preview");
    browser.wait_for(
        "#killed:not([data-outdated]) b",
        "What it would stop is not known.",
    );
    browser.wait_for("#killed", "It was not compared with 4 tasks: the judge");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_draft_and_its_half_composed_syllable_outlast_every_redraw() {
    let workspace = unjudged("- [ ] T001 Migrate\n", 1, ASK, "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    let compose = |text: &str| {
        browser.devtools(
            "Input.imeSetComposition",
            json!({"text": text, "selectionStart": 1, "selectionEnd": 1}),
        );
    };
    let typed = || browser.evaluate("document.activeElement.value");

    // A newer run does not take the first view away from the draft.
    browser.type_into(ANSWER_BOX, "a ");
    compose("하");
    workspace.run(&["add", "T002 Second"]);
    browser.wait_for(".side .waiting", "Second");
    compose("한");
    browser.devtools("Input.insertText", json!({"text": "한"}));
    assert_eq!(typed(), "a 한");

    // The draft follows its question to the inbox, where its task moves down the list and is
    // reworded.
    browser.click("Inbox");
    browser.wait_for("h1", "Inbox");
    browser.type_into(ANSWER_BOX, "");
    compose("그");
    let list = workspace.read("tasks.md").replace("Migrate", "Migrate it");
    workspace.write(
        "tasks.md",
        list.lines()
            .rev()
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
    browser.wait_for(".matter", "Second");
    compose("글");
    browser.devtools("Input.insertText", json!({"text": "글"}));
    assert_eq!(typed(), "a 한글");

    // Even after the question is settled elsewhere, the next keys are typed and are not shortcuts.
    workspace.run(&["close", "T001"]);
    browser.wait_for("[data-withdrawn]", "Migrate it");
    browser.press_keys("3j", 0);
    assert_eq!(
        (typed(), browser.evaluate("location.pathname")),
        (json!("a 한글3j"), json!("/inbox"))
    );
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn what_is_typed_while_record_waits_stays_through_a_reload_too() {
    let (let_judge_answer, may_answer) = mpsc::channel::<()>();
    let judge = StandIn::tampering(&[], move |asked, reply| {
        if asked.text.contains("Tabs stay") {
            let _ = may_answer.recv();
        }
        reply.to_string()
    });
    let workspace = judged("- [ ] T-1 write docs\n", &judge);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Gate");
    browser.type_into(DECISION_BOX, "Tabs stay");
    browser.click("Record");
    browser.press_keys(" 1", 0);
    browser.type_into("//*[@id='task']", "Next task");
    browser.type_into(DECISION_BOX, ". Also");
    drop(let_judge_answer);
    browser.wait_for("#killed", "Recorded in");
    browser.wait_until(IS_IDLE);
    browser.press_keys(" 2", 0);
    let drafts = "[...document.querySelectorAll('textarea')].map(it => it.value).join('|')";
    assert_eq!(browser.evaluate(drafts), "Next task|Tabs stay 1. Also 2");
    browser.reload();
    browser.wait_for("h1", "Gate");
    assert_eq!(browser.evaluate(drafts), "Next task|Tabs stay 1. Also 2");

    browser.click("Add");
    workspace.wait_for_line("Next task");
    browser.wait_until(&format!("{drafts} === '|Tabs stay 1. Also 2'"));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn another_port_gets_nothing_and_the_browser_stays_signed_in_until_the_token_is_replaced() {
    let picture = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/console.png")).unwrap();
    let worker = node(
        1,
        r#"cp shot.png "$AUTOPILOT_OUTPUTS"; echo 표 >"$AUTOPILOT_OUTPUTS/결과.txt""#,
    );
    let workspace = Workspace::new("- [ ] T-1 draw\n", &format!("{NO_JUDGE}{worker}"));
    workspace.write("shot.png", picture);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    let console = browser
        .evaluate("location.origin")
        .as_str()
        .unwrap()
        .to_owned();

    let received = Arc::new(Mutex::new(Vec::new()));
    let noted = received.clone();
    let (other, _server) = serve(Router::new().fallback(async move |headers: HeaderMap| {
        noted.lock().unwrap().push(headers);
        "another server"
    }));
    browser.evaluate(&format!("location.assign({other:?})"));
    browser.wait_for("body", "another server");
    let headers = received.lock().unwrap().remove(0);
    assert!(
        ["cookie", "authorization", "referer"]
            .iter()
            .all(|name| !headers.contains_key(*name)),
        "{headers:?}"
    );
    assert_eq!(
        browser.evaluate("localStorage.length + sessionStorage.length"),
        0
    );

    // A link with a wrong token signs no one out.
    browser.open(&format!("{console}/runs/r1?token=wrong"));
    browser.wait_until("document.querySelector('.output img')?.naturalWidth > 0");
    let downloads = workspace.home().join("downloads");
    browser.devtools(
        "Page.setDownloadBehavior",
        json!({"behavior": "allow", "downloadPath": downloads}),
    );
    browser.click("결과.txt");
    wait_until("it is saved", || {
        std::fs::read_dir(&downloads).is_ok_and(|mut files| {
            files.any(|file| {
                std::fs::read_to_string(file.unwrap().path()).is_ok_and(|text| text == "표\n")
            })
        })
    });
    browser.open(&format!("{console}/api/status"));
    browser.wait_for("body", "paused_since");

    browser.open(&format!("{console}/gate"));
    browser.wait_for("h1", "Gate");
    let token = workspace.json(&["console", "--new-token"])["token"].take();
    workspace.run(&["pause"]);
    browser.type_into("//input[@aria-label='Token']", token.as_str().unwrap());
    browser.click("Sign in");
    browser.wait_for("h1", "Gate");
    assert_eq!(browser.evaluate("location.search"), "");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_merge_button_brings_the_work_into_the_main_branch() {
    let workspace = worked("- [ ] T001 A\n", "echo done >a.js", "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".change pre", "+done");
    browser.click("Merge");
    browser.wait_for("#toast", "merged 1 task: T001");
    workspace.wait_for_line("[x] T001");
    assert_eq!(workspace.git(&["show", "main:a.js"]), "done\n");
}
