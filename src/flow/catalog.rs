//! All the flows that there are, and which of them a task takes.

use std::collections::BTreeMap;

use super::{Flow, VerifyCommand};
use crate::model::{Job, Task, text::mentions};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Plain work, or work and `[verify]`.
    pub standard: Flow,
    /// Each flow with a project's own check, by the name of the project and then of the flow.
    pub of_projects: BTreeMap<String, BTreeMap<String, Flow>>,
    /// The flows of the config, each ending in `[verify]` if that is set.
    pub declared: Vec<Flow>,
    /// The declared flow that takes the place of the standard one.
    pub default: Option<usize>,
}

impl Catalog {
    /// `verify` applies to every flow, except in the `projects` that have a check of their own.
    pub fn new(
        declared: &[Flow],
        default: Option<usize>,
        verify: Option<VerifyCommand>,
        projects: impl Iterator<Item = (String, VerifyCommand)>,
    ) -> Self {
        let standard = Flow::standard(verify.clone());
        let mut of_projects = BTreeMap::new();
        for (project, check) in projects {
            let mut flows = BTreeMap::new();
            let mut add = |usual_name: &str, mut flow: Flow| {
                flow.name = format!("{}:{project}", flow.name);
                flows.insert(usual_name.to_owned(), flow);
            };
            for flow in declared {
                add(&flow.name, flow.verified_by(&check));
            }
            add(&standard.name, Flow::standard(Some(check)));
            of_projects.insert(project, flows);
        }
        let verified = |flow: &Flow| {
            verify
                .as_ref()
                .map_or_else(|| flow.clone(), |check| flow.verified_by(check))
        };
        Self {
            declared: declared.iter().map(verified).collect(),
            of_projects,
            standard,
            default,
        }
    }

    /// A flow as it runs in a project.
    pub fn in_project<'a>(&'a self, flow: &'a Flow, project: &str) -> &'a Flow {
        self.of_projects
            .get(project)
            .and_then(|flows| flows.get(&flow.name))
            .unwrap_or(flow)
    }

    pub fn all(&self) -> impl Iterator<Item = &Flow> {
        self.declared.iter().chain([&self.standard])
    }

    pub fn usual(&self) -> &Flow {
        self.default.map_or(&self.standard, |at| &self.declared[at])
    }

    pub fn named(&self, name: &str) -> Result<&Flow, String> {
        self.all()
            .find(|flow| flow.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("no flow is named `{name}`"))
    }

    /// The flow that a task names with `flow:NAME`. Failing that, it is the shortest flow that has
    /// all the keywords in the task's title, or the usual flow if the title has none.
    pub fn for_task(&self, task: &Task) -> Result<&Flow, String> {
        if let Some(name) = &task.attributes.flow {
            return self.named(name).map_err(|cause| {
                let names: Vec<_> = self.all().map(|flow| flow.name.as_str()).collect();
                format!("{cause}; write one of `{}`", names.join("`, `"))
            });
        }
        let all_keywords = self.declared.iter().flat_map(keywords);
        let mut in_title: Vec<_> = all_keywords
            .filter(|word| mentions(&task.title, word))
            .collect();
        if in_title.is_empty() {
            return Ok(self.usual());
        }
        let has_all = |flow: &&Flow| {
            in_title
                .iter()
                .all(|&word| keywords(flow).any(|known| known == word))
        };
        let candidates = self.declared.iter().filter(has_all);
        if let Some(shortest) = candidates.min_by_key(|flow| flow.steps.len()) {
            return Ok(shortest);
        }
        in_title.sort_unstable();
        in_title.dedup();
        Err(format!(
            "the keywords `{}` belong to different flows; add flow:NAME to it",
            in_title.join("`, `")
        ))
    }

    /// A job stays in the flow that it began in, and follows changes to that flow.
    pub fn for_job(&self, job: &Job) -> Result<&Flow, String> {
        self.stored_as(&job.flow)
    }

    /// The flow that a job has under this name: `FLOW`, or `FLOW:PROJECT` if its project had a
    /// check of its own.
    pub fn stored_as(&self, stored: &str) -> Result<&Flow, String> {
        let (name, project) = stored.split_once(':').unwrap_or((stored, ""));
        let flow = if Flow::STANDARD_NAMES.contains(&name) {
            &self.standard
        } else {
            self.named(name)?
        };
        Ok(self.in_project(flow, project))
    }
}

fn keywords(flow: &Flow) -> impl Iterator<Item = &str> {
    flow.keywords
        .iter()
        .chain(flow.steps.iter().flat_map(|step| &step.contract.keywords))
        .map(String::as_str)
}
