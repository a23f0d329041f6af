//! Projects: their repositories, checks and remotes, on this machine and on others.

use serde_json::json;

use crate::{
    support::{
        NO_JUDGE, Workspace,
        agent::finishing,
        assert_has, column,
        fleet::{Fleet, Kind},
    },
    worktrees::WRITE,
};

/// Makes a repository with one commit in the home folder, and returns its path.
fn repository(workspace: &Workspace, name: &str) -> String {
    let path = workspace.home().join(name).display().to_string();
    workspace.git(&["init", &path]);
    workspace.write(&format!("../home/{name}/{name}.txt"), "");
    workspace.git(&["-C", &path, "add", "-A"]);
    workspace.git(&["-C", &path, "commit", "-m", &format!("Open the {name}")]);
    path
}

#[test]
fn projects_give_each_task_its_repository_and_check_and_hold_the_rest() {
    let tasks = "- [ ] T001 Unplaced workshop\n- [ ] T002 쇼핑몰의 로고\n- [ ] T003 Blog and shop\n\
                 ## Blog\n- [ ] T004 Link to the shop\n- [ ] T005 C project:shop\n\
                 - [ ] T006 D project:wiki\n";
    let projects = "paths = { blog = '~/blog' }\n\
                    [[project]]\nname = 'shop'\nmatch = '쇼핑몰'\npath = '~/shop'\n\
                    verify = ['test', '-e', 'shop.txt']\n\
                    [[project]]\nname = 'blog'\npath = '~/elsewhere'\n";
    let workspace = Workspace::with_claude(tasks, &finishing(WRITE), projects);
    let [shop, blog] = ["shop", "blog"].map(|name| repository(&workspace, name));
    workspace.once();
    let runs = column(&workspace.json(&["runs"])["runs"], &["task", "step"]);
    assert_eq!(
        runs,
        [
            "T002 work",
            "T002 verify",
            "T004 work",
            "T005 work",
            "T005 verify"
        ]
    );
    let branches = |path: &str| {
        workspace
            .git(&["-C", path, "branch", "--list", "autopilot/T*"])
            .lines()
            .count()
    };
    assert_eq!([branches(&shop), branches(&blog)], [2, 1]);
    for (id, words) in [
        ("T001", "matches no project"),
        ("T003", "both shop and blog"),
        ("T006", "named `wiki`"),
    ] {
        assert_has(workspace.reason(id), words);
    }
    assert_eq!(workspace.json(&["status"])["records"], 1);
}

#[test]
fn a_project_that_a_node_lacks_does_not_keep_it_from_the_others() {
    let projects = "[[project]]\nname = 'shop'\npath = '~/shop'\n[[project]]\nname = 'blog'\n\
                    path = '~/blog'\n";
    let workspace = Workspace::with_claude(
        "- [ ] T001 Shop\n- [ ] T002 Blog\n",
        &finishing(""),
        projects,
    );
    repository(&workspace, "blog");
    workspace.once();
    assert_eq!(workspace.started(), ["T002"]);
    assert_has(workspace.reason("T001"), "~/shop does not exist");
}

#[test]
fn a_branch_is_pushed_only_if_configured_and_a_merge_on_the_remote_ticks_it() {
    let workspace = Workspace::with_claude("- [ ] T001 Shop\n", &finishing(WRITE), "");
    let origin = repository(&workspace, "origin");
    let shop = workspace.home().join("shop");
    workspace.git(&["clone", &origin, shop.to_str().unwrap()]);
    workspace.append(
        "config/autopilot.toml",
        "[[project]]\nname = 'shop'\npath = '~/shop'\npush = 'origin'\n",
    );
    workspace.once();
    workspace.git(&[
        "-C",
        &origin,
        "merge",
        "--squash",
        workspace.run_view(0)["outputs"][0]["branch"]
            .as_str()
            .unwrap(),
    ]);
    workspace.git(&["-C", &origin, "commit", "-m", "Squashed"]);
    workspace.once();
    assert_eq!(workspace.line("T001"), "- [x] T001 Shop");
    assert!(!shop.join("T001.txt").exists());
}

#[test]
fn init_proposes_projects_from_the_headings_and_they_work_once_uncommented() {
    let tasks = "# My list\n## Todo\n### Shop\n- [ ] T001 A\n### 🚀 \"개인\" 블로그\n- [ ] T002 B\n\
                 ### Diary #private\n- [ ] T003 C\n";
    let workspace = Workspace::new(tasks, "");
    repository(&workspace, "shop");
    workspace.run(&["init"]);
    let config = workspace.read("config/autopilot.toml");
    let tables = config[config.find("# [[project]]").unwrap()..]
        .split("\n\n")
        .next()
        .unwrap();
    workspace.configure(
        &tables
            .lines()
            .map(|line| format!("{}\n", &line[1..]))
            .collect::<String>(),
    );
    let checks = column(
        &workspace.json(&["doctor"])["checks"],
        &["subject", "message"],
    );
    let projects: Vec<_> = checks
        .iter()
        .filter(|check| check.starts_with("project"))
        .collect();
    assert_eq!(projects.len(), 1, "the blog has no repository");
    assert_eq!(projects[0], "project shop 1 of 3 open tasks, in ~/shop");
}

/// The node works in a clone of its own, and the user merges its branch in theirs.
fn a_remote_agents_branch_is_ticked_and_removed_when_merged_here(kind: Kind) {
    let fleet = Fleet::new(kind, "- [ ] T001 Shop\n", 1, "", "");
    let shop = repository(&fleet, "shop");
    let clone = fleet.file("clone");
    fleet.git(&["clone", &shop, &clone]);
    let work = finishing(&format!("[ $AUTOPILOT_TASK_ID = doctor ] || {WRITE}"));
    let agent = fleet.agent("here", "claude", &work);
    let project = "name = 'shop'\npath = '~/shop'\n";
    let terms = "paths = { shop = '~/clone' }\npreflight = ['test', '-e', 'shop.txt']\n";
    fleet.configure(&format!(
        "{NO_JUDGE}{agent}{}{terms}[[project]]\n{project}",
        fleet.keys()
    ));
    fleet.once();
    let run = fleet.run_view(0);
    assert_eq!(
        [&run["cost_usd"], &run["outputs"][0]["files"]],
        [&json!(0.25), &json!(1)]
    );
    assert_has(fleet.run(&["logs", "T001"]), "> Edit notes.txt");
    assert_has(fleet.run(&["doctor", "--run"]), "it did a small job");

    let name = run["outputs"][0]["branch"].as_str().unwrap();
    assert_has(fleet.line("T001"), "[?]");
    let branches = || fleet.git(&["-C", &clone, "branch"]).lines().count();
    assert_eq!(branches(), 2);
    fleet.git(&["-C", &shop, "merge", name]);
    fleet.once();
    assert_eq!(
        (fleet.line("T001").as_str(), branches()),
        ("- [x] T001 Shop", 1)
    );

    fleet.git(&["-C", &shop, "reset", "--hard", "HEAD~"]);
    fleet.once();
    assert_has(fleet.line("[?] T001"), "its merge was undone");
    fleet.git(&["-C", &shop, "merge", name]);
    fleet.once();
    assert_eq!(fleet.line("T001"), "- [x] T001 Shop");
}

#[test]
fn worktrees_work_through_a_stand_in_for_ssh() {
    a_remote_agents_branch_is_ticked_and_removed_when_merged_here(Kind::StandIn);
}

#[test]
#[ignore = "needs sshd"]
fn worktrees_work_over_sshd() {
    a_remote_agents_branch_is_ticked_and_removed_when_merged_here(Kind::Ssh);
}

mod nats {
    #[test]
    #[ignore = "needs nats-server"]
    fn worktrees_work_on_a_fleet() {
        super::a_remote_agents_branch_is_ticked_and_removed_when_merged_here(super::Kind::Nats);
    }
}
