//! `scan` on other people's files, which are kept beside the checkout.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde_json::Value;

use crate::support::{NO_JUDGE, Workspace};

fn shared(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

#[test]
#[ignore = "needs ../shared"]
fn scan_gives_every_open_box_in_real_files_a_row_with_a_reason() {
    let boxes: Value = serde_json::from_slice(&fs::read(shared("real-files/checkbox-lines.json")).unwrap()).unwrap();
    assert_eq!(boxes.as_object().unwrap().len(), fs::read_dir(shared("real-files/tasks")).unwrap().count());
    for (name, boxes) in boxes.as_object().unwrap() {
        let workspace = Workspace::new("", NO_JUDGE);
        workspace.write("tasks.md", fs::read(shared("real-files/tasks").join(name)).unwrap());
        let scan = workspace.json(&["scan"]);
        let rows = scan["tasks"].as_array().unwrap().iter().filter(|row| row["reason"] != "");
        let lines: BTreeSet<_> = rows.map(|row| row["line"].as_u64()).collect();
        for line in boxes["open"].as_array().unwrap() {
            assert!(lines.contains(&line.as_u64()), "{name}:{line} has no row");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn scan_holds_every_task_of_the_labelled_workspaces_where_there_is_no_judge() {
    for name in ["homelab-mixed", "saas-en", "solo-apps-ko"] {
        let scan = Workspace::new("", "").json(&["-C", shared("gate-eval").join(name).to_str().unwrap(), "scan"]);
        let actions: Vec<_> = scan["tasks"].as_array().unwrap().iter().map(|row| &row["action"]).collect();
        assert_eq!(
            (actions, &scan["diagnostics"]),
            (vec![&Value::from("hold"); 60], &Value::Array(Vec::new())),
            "{name}"
        );
    }
}
