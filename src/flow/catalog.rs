//! All the flows that there are, and which of them a task takes.

use std::collections::BTreeMap;

use super::{Flow, VerifyCommand};
use crate::model::{Job, Task, text::mentions};

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Plain work, or work and `[verify]`.
    pub standard: Flow,
    /// By project name, then by the flow that it stands in for: each flow with that project's own check.
    pub of_projects: BTreeMap<String, BTreeMap<String, Flow>>,
    /// Each with `[verify]`, if that is set.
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
        let flows_of = |project: &str, check: &VerifyCommand| {
            let declared = declared
                .iter()
                .map(|flow| (flow.name.clone(), flow.verified_by(check)));
            let flows =
                declared.chain([(standard.name.clone(), Flow::standard(Some(check.clone())))]);
            flows
                .map(|(usual, flow)| {
                    (
                        usual,
                        Flow {
                            name: format!("{}:{project}", flow.name),
                            ..flow
                        },
                    )
                })
                .collect()
        };
        let of_projects = projects
            .map(|(name, check)| (name.clone(), flows_of(&name, &check)))
            .collect();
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

    /// By `flow:NAME`, else the shortest flow that has all that the title's keywords ask for, else the usual one.
    pub fn for_task(&self, task: &Task) -> Result<&Flow, String> {
        if let Some(name) = &task.attributes.flow {
            let names = || {
                self.all()
                    .map(|flow| flow.name.as_str())
                    .collect::<Vec<_>>()
                    .join("`, `")
            };
            return self
                .named(name)
                .map_err(|cause| format!("{cause}; write one of `{}`", names()));
        }
        let mut asked: Vec<_> = self
            .declared
            .iter()
            .flat_map(keywords)
            .filter(|word| mentions(&task.title, word))
            .collect();
        if asked.is_empty() {
            return Ok(self.usual());
        }
        let has_all = |flow: &&Flow| {
            asked
                .iter()
                .all(|&word| keywords(flow).any(|known| known == word))
        };
        self.declared
            .iter()
            .filter(has_all)
            .min_by_key(|flow| flow.steps.len())
            .ok_or_else(|| {
                asked.sort_unstable();
                asked.dedup();
                format!(
                    "the keywords `{}` belong to different flows; add flow:NAME to it",
                    asked.join("`, `")
                )
            })
    }

    /// A job stays in the flow that it began in, and follows changes to that flow.
    pub fn for_job(&self, job: &Job) -> Result<&Flow, String> {
        self.stored_as(&job.flow)
    }

    /// The flow that a job has under this name: `FLOW`, or `FLOW:PROJECT` if its project had a check of its own.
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
