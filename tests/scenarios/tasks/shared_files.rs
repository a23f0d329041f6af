//! `scan` on other people's files, which are kept beside the checkout.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde_json::Value;

use crate::support::{NO_JUDGE, Workspace, judge::StandIn, node, wait_until};

const LABELLED: [&str; 3] = ["homelab-mixed", "saas-en", "solo-apps-ko"];

fn shared(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
}

#[test]
#[ignore = "needs ../shared"]
fn scan_gives_every_open_box_in_real_files_a_row_with_a_reason() {
    let boxes: Value =
        serde_json::from_slice(&fs::read(shared("real-files/checkbox-lines.json")).unwrap())
            .unwrap();
    assert_eq!(
        boxes.as_object().unwrap().len(),
        fs::read_dir(shared("real-files/tasks")).unwrap().count()
    );
    for (name, boxes) in boxes.as_object().unwrap() {
        let workspace = Workspace::new("", NO_JUDGE);
        workspace.write(
            "tasks.md",
            fs::read(shared("real-files/tasks").join(name)).unwrap(),
        );
        let scan = workspace.json(&["scan"]);
        let rows = scan["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["reason"] != "");
        let lines: BTreeSet<_> = rows.map(|row| row["line"].as_u64()).collect();
        for line in boxes["open"].as_array().unwrap() {
            assert!(lines.contains(&line.as_u64()), "{name}:{line} has no row");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn scan_holds_every_task_of_the_labelled_workspaces_where_there_is_no_judge() {
    for name in LABELLED {
        let scan = Workspace::new("", "").json(&[
            "-C",
            shared("gate-eval").join(name).to_str().unwrap(),
            "scan",
        ]);
        let actions: Vec<_> = scan["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["action"])
            .collect();
        assert_eq!(
            (actions, &scan["diagnostics"]),
            (vec![&Value::from("hold"); 60], &Value::Array(Vec::new())),
            "{name}"
        );
    }
}

/// The labelled workspaces, repeated until there are 400 open tasks that must wait and about 2,000
/// records.
fn large_workspace(config: &str) -> Workspace {
    let workspace = Workspace::new("", config);
    let mut tasks = String::new();
    let mut open = 0;
    for (copy, name) in LABELLED.iter().cycle().take(15).enumerate() {
        let folder = shared("gate-eval").join(name);
        let text = fs::read_to_string(folder.join("tasks.md"))
            .unwrap()
            .replace("T-26", &format!("T-{}", 11 + copy));
        for item in text.split("\n- [") {
            match item
                .split_once(']')
                .filter(|(marker, _)| [" ", "~"].contains(marker))
            {
                Some((_, task)) if open < 400 => {
                    let (title, notes) = task.split_once('\n').unwrap_or((task, ""));
                    open += 1;
                    tasks = format!("{tasks}\n- [ ]{title} not-before:2099-01-01\n{notes}");
                }
                Some(_) => {}
                None => {
                    tasks = format!(
                        "{tasks}\n{}{item}",
                        if item.starts_with('#') { "" } else { "- [" }
                    )
                }
            }
        }
        for decision in fs::read_dir(folder.join("decision-log")).unwrap().flatten() {
            let text = format!(
                "{}\n({copy})\n",
                fs::read_to_string(decision.path()).unwrap()
            );
            workspace.write(
                &format!("decision-log/{copy}/{}", decision.file_name().display()),
                text,
            );
        }
    }
    workspace.write("tasks.md", tasks + "\n## New\n\n");
    workspace.in_git()
}

/// The most expensive case: each burst of new tasks is launched at once, so the whole log is read
/// five times.
#[test]
#[ignore = "needs ../shared"]
fn a_busy_day_on_a_large_list_takes_under_a_million_input_tokens() {
    let judge = StandIn::new(&[]);
    let probe = "[[probe]]\nname = 'up'\ndescription = 'the site answers'\ncommand = ['true']\n\
                 every = '1s'\n";
    let gate = "[gate]\nsettle = '0s'\ndaily_tokens = 99000000\n";
    let workspace = large_workspace(&format!(
        "{gate}{probe}{}{}context = 100000\n",
        node(1, ""),
        judge.config()
    ));
    let first = workspace.json(&["scan"]);
    assert_eq!(first["tasks"].as_array().unwrap().len(), 400);
    assert!(
        first["tasks"][0]["coverage"]["of"].as_u64() >= Some(1_990),
        "{}",
        first["tasks"][0]
    );
    let _daemon = workspace.daemon();
    judge.take();

    for burst in 0..5 {
        workspace.run(&[
            "decide",
            &format!("Releases go out on day {burst} of the week, and only after the checks pass"),
        ]);
        for commit in 0..20 {
            workspace.write("code", format!("{burst} {commit}"));
            workspace.commit(&format!(
                "Handle case {commit} of the importer, which failed on empty rows"
            ));
        }
        let new = (0..4).map(|task| {
            format!("- [ ] Add filter {burst}.{task} to the work order list, and remember it\n")
        });
        workspace.append("tasks.md", &new.collect::<String>());
        wait_until("the burst is done", || {
            workspace.read("tasks.md").matches("[x] Add filter").count() == 4 * (burst + 1)
        });
        // This does what the scheduled pass does, four times a day.
        if burst < 4 {
            workspace.scan();
        }
    }
    let tokens: u64 = judge
        .take()
        .iter()
        .map(|asked| autopilot::model::estimate_tokens(&asked.text))
        .sum();
    println!(
        "first scan: {} input tokens; the day: {tokens}",
        first["judge"]["input_tokens"]
    );
    assert!(tokens < 1_000_000, "{tokens}");
}
