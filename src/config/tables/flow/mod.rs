//! `[[flow]]` and `[[subflow]]`: the steps that a job goes through. They are validated whenever a
//! config is loaded.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    config::{
        CommandLine, Config, Verify,
        values::{self, words},
    },
    flow::{self, Contract, DeclaredFlow, StepKind, SubflowCounts, ValidationError, VerifyCommand},
    model::{Diagnostic, text::composed},
};

/// `[[flow]]`: a named sequence of subflows.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct Flow {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    #[serde(deserialize_with = "words")]
    #[schemars(with = "crate::config::schema::Strings")]
    steps: Vec<String>,
    #[serde(default, deserialize_with = "words")]
    #[schemars(with = "crate::config::schema::Strings")]
    keywords: Vec<String>,
    #[serde(default)]
    default: bool,
    rounds: Option<NonZeroU32>,
    #[serde(default)]
    approve: bool,
    /// With `false`, neither `[verify]` nor a project's check is added to it.
    verify: Option<bool>,
}

/// `[[subflow]]`: one step of a flow, and its contract.
///
/// The settings that a contract must state are optional here, so that validation can say which are
/// missing.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(in crate::config) struct Subflow {
    #[schemars(with = "Option<String>")]
    name: Option<RelativePath>,
    #[schemars(with = "Option<String>")]
    kind: Option<StepKind>,
    keywords: Option<Words>,
    inputs: Option<Words>,
    never: Words,
    #[schemars(with = "Option<Vec<String>>")]
    outputs: Option<Vec<RelativePath>>,
    axes: BTreeMap<String, Vec<String>>,
    pass: Option<Pass>,
    same_build: bool,
    exports: Words,
    #[schemars(with = "Option<String>")]
    returns_to: Option<RelativePath>,
    waiver: Option<String>,
    approve: bool,
    command: Option<CommandLine>,
    node: Words,
    timeout: Option<Timeout>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = r#"`pass` is a sentence, or a command such as ["cargo", "test"]"#
)]
enum Pass {
    Sentence(String),
    Command(CommandLine),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
struct Words(
    #[schemars(with = "crate::config::schema::Strings")]
    #[serde(deserialize_with = "words")]
    Vec<String>,
);

#[derive(Debug, Deserialize, JsonSchema)]
struct Timeout(
    #[schemars(with = "String")]
    #[serde(deserialize_with = "values::nonzero_duration")]
    Duration,
);

/// The name of a step or an output, both of which become paths in a run's folder.
#[derive(Debug)]
struct RelativePath(String);

impl<'de> Deserialize<'de> for RelativePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = composed(&String::deserialize(deserializer)?).into_owned();
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        if !path.split('/').all(is_plain) {
            return Err(D::Error::custom(
                "expected words of letters, digits, `-`, `_` and `.`, joined by `/`",
            ));
        }
        Ok(Self(path))
    }
}

/// The declared flows, once they have passed validation.
#[derive(Debug, Default)]
pub struct Flows {
    pub declared: Vec<flow::Flow>,
    /// The index of the flow that a task gets if it picks none.
    pub default: Option<usize>,
    pub tally: SubflowCounts,
}

impl Config {
    pub(in crate::config) fn validate_flows(&self) -> Result<Flows, Diagnostic> {
        let refuse = |refusal| match refusal {
            ValidationError::Subflow(index, message) => {
                self.source.problem(self.subflow[index].span(), message)
            }
            ValidationError::Flow(index, message) => {
                self.source.problem(self.flow[index].span(), message)
            }
        };
        let mut default = None;
        for (index, flow) in self.flow.iter().map(toml::Spanned::get_ref).enumerate() {
            if flow::Flow::STANDARD_NAMES.contains(&flow.name.to_lowercase().as_str()) {
                let message = format!("the flow `{}` is built in; rename it", flow.name);
                return Err(refuse(ValidationError::Flow(index, message)));
            }
            if flow.default {
                if default.is_some() {
                    let message = "another flow is the default; remove one `default`";
                    return Err(refuse(ValidationError::Flow(index, message.into())));
                }
                default = Some(index);
            }
        }
        let mut subflows = Vec::new();
        for (index, table) in self.subflow.iter().enumerate() {
            let Some(subflow) = table.get_ref().declared() else {
                return Err(refuse(ValidationError::Subflow(
                    index,
                    "a subflow needs a `name`".into(),
                )));
            };
            subflows.push(subflow);
        }
        let flows: Vec<_> = self
            .flow
            .iter()
            .map(|flow| flow.get_ref().declared())
            .collect();
        let (declared, tally) = flow::validate(&subflows, &flows).map_err(refuse)?;
        Ok(Flows {
            declared,
            default,
            tally,
        })
    }
}

impl Flow {
    fn declared(&self) -> DeclaredFlow {
        let flow = flow::Flow {
            name: self.name.clone(),
            keywords: self.keywords.clone(),
            rounds: self.rounds.map(NonZeroU32::get),
            approve: self.approve,
            skips_verify: self.verify == Some(false),
            ..flow::Flow::default()
        };
        DeclaredFlow {
            flow,
            subflows: self.steps.clone(),
        }
    }
}

impl Subflow {
    /// The subflow in the form that validation takes. Returns `None` if it has no name.
    fn declared(&self) -> Option<flow::Subflow> {
        let listed = |words: &Option<Words>| match words {
            Some(Words(words)) => words.clone(),
            None => Vec::new(),
        };
        let timeout = self.timeout.as_ref().map(|timeout| timeout.0);
        let (pass, check) = match &self.pass {
            Some(Pass::Sentence(sentence)) => (sentence.clone(), None),
            Some(Pass::Command(command)) => {
                let check = VerifyCommand {
                    command: command.words().into(),
                    timeout: timeout.unwrap_or_else(Verify::usual_timeout),
                };
                let sentence = format!("`{}` exits 0", command.words().join(" "));
                (sentence, Some(check))
            }
            None => (String::new(), None),
        };
        let contract = Contract {
            name: self.name.as_ref()?.0.clone(),
            kind: self.kind.unwrap_or_else(|| self.implied_kind()),
            keywords: listed(&self.keywords),
            inputs: listed(&self.inputs),
            never: self.never.0.clone(),
            outputs: self
                .outputs
                .iter()
                .flatten()
                .map(|path| path.0.clone())
                .collect(),
            axes: self.axes.clone(),
            pass,
            same_build: self.same_build,
            exports: self.exports.0.clone(),
            returns_to: self.returns_to.as_ref().map(|name| name.0.clone()),
            waiver: self.waiver.clone(),
            approve: self.approve,
            command: self.command.as_ref().map(|command| command.words().into()),
            node: self.node.0.clone(),
            timeout,
        };
        let stated = [
            ("keywords", self.keywords.is_some()),
            ("inputs", self.inputs.is_some()),
            ("outputs", self.outputs.is_some()),
        ];
        let unstated = stated
            .into_iter()
            .filter(|(_, is_stated)| !is_stated)
            .map(|(field, _)| field)
            .collect();
        Some(flow::Subflow {
            contract,
            check,
            unstated,
        })
    }

    /// A step that can send work back is a check if it runs a command, and otherwise a review.
    fn implied_kind(&self) -> StepKind {
        if self.returns_to.is_none() {
            StepKind::Work
        } else if self.command.is_some() {
            StepKind::Check
        } else {
            StepKind::Review
        }
    }
}
