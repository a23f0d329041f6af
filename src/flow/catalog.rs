//! All the flows that there are, and which of them a task takes.

use std::collections::BTreeMap;

use super::Flow;
use crate::model::{Job, Task, text::mentions};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Plain work, or work and `[verify]`.
    pub standard: Flow,
    /// By project name: the standard flow with that project's own check.
    pub of_projects: BTreeMap<String, Flow>,
    pub declared: Vec<Flow>,
    /// The declared flow that takes the place of the standard one.
    pub default: Option<usize>,
}

impl Catalog {
    pub fn all(&self) -> impl Iterator<Item = &Flow> {
        self.declared.iter().chain([&self.standard])
    }

    pub fn usual(&self) -> &Flow {
        self.default.map_or(&self.standard, |at| &self.declared[at])
    }

    pub fn named(&self, name: &str) -> Result<&Flow, String> {
        self.all().find(|flow| flow.name.eq_ignore_ascii_case(name)).ok_or_else(|| format!("no flow is named `{name}`"))
    }

    /// By `flow:NAME`, else the shortest flow that has all that the title's keywords ask for, else the usual one.
    pub fn for_task(&self, task: &Task) -> Result<&Flow, String> {
        if let Some(name) = &task.words.flow {
            let names = || self.all().map(|flow| flow.name.as_str()).collect::<Vec<_>>().join("`, `");
            return self.named(name).map_err(|cause| format!("{cause}; write one of `{}`", names()));
        }
        let mut asked: Vec<_> =
            self.declared.iter().flat_map(keywords).filter(|word| mentions(&task.title, word)).collect();
        if asked.is_empty() {
            return Ok(self.usual());
        }
        let has_all = |flow: &&Flow| asked.iter().all(|&word| keywords(flow).any(|known| known == word));
        self.declared.iter().filter(has_all).min_by_key(|flow| flow.steps.len()).ok_or_else(|| {
            asked.sort_unstable();
            asked.dedup();
            format!("the keywords `{}` belong to different flows; add flow:NAME to it", asked.join("`, `"))
        })
    }

    /// A job stays in the flow that it began in, and follows changes to that flow.
    pub fn for_job(&self, job: &Job) -> Result<&Flow, String> {
        if let Some(flow) = self.of_projects.values().find(|flow| flow.name == job.flow) {
            return Ok(flow);
        }
        if Flow::STANDARD_NAMES.contains(&job.flow.as_str()) { Ok(&self.standard) } else { self.named(&job.flow) }
    }
}

fn keywords(flow: &Flow) -> impl Iterator<Item = &str> {
    flow.keywords.iter().chain(flow.steps.iter().flat_map(|step| &step.contract.keywords)).map(String::as_str)
}
