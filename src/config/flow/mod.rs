//! `[[flow]]`, `[[subflow]]` and `[approval]`. Every config passes the guard as it is loaded.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use super::{CommandLine, Config, sections::seconds, values};
use crate::{
    flow::{self, Contract, DeclaredFlow, Refusal, StepKind, SubflowCounts, VerifyCommand},
    model::{Diagnostic, text::composed},
};

/// `[[flow]]`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Flow {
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

/// `[[subflow]]`. What a contract must state is optional here, so that the guard can say what is missing.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Subflow {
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
        match path.split('/').all(is_plain) {
            true => Ok(Self(path)),
            false => Err(D::Error::custom(
                "expected words of letters, digits, `-`, `_` and `.`, joined by `/`",
            )),
        }
    }
}

/// `[approval]`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    /// A task that has one of these needs approval.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub words: Vec<String>,
    #[serde(deserialize_with = "values::nonzero_duration")]
    #[schemars(with = "String")]
    pub expires: Duration,
}

impl Default for Approval {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            expires: Duration::from_hours(24),
        }
    }
}

/// The declared flows, as the guard has accepted them.
#[derive(Debug, Default)]
pub struct Flows {
    pub declared: Vec<flow::Flow>,
    pub default: Option<usize>,
    pub tally: SubflowCounts,
}

impl Config {
    pub(super) fn validate_flows(&self) -> Result<Flows, Diagnostic> {
        let refuse = |refusal| match refusal {
            Refusal::Subflow(at, message) => self.source.problem(self.subflow[at].span(), message),
            Refusal::Flow(at, message) => self.source.problem(self.flow[at].span(), message),
        };
        let mut default = None;
        for (at, flow) in self.flow.iter().map(toml::Spanned::get_ref).enumerate() {
            if flow::Flow::STANDARD_NAMES.contains(&flow.name.to_lowercase().as_str()) {
                return Err(refuse(Refusal::Flow(
                    at,
                    format!("the flow `{}` is built in; rename it", flow.name),
                )));
            }
            if flow.default && default.replace(at).is_some() {
                return Err(refuse(Refusal::Flow(
                    at,
                    "another flow is the default; remove one `default`".into(),
                )));
            }
        }
        let subflows = self.subflow.iter().enumerate().map(|(at, subflow)| {
            subflow
                .get_ref()
                .declared()
                .ok_or_else(|| refuse(Refusal::Subflow(at, "a subflow needs a `name`".into())))
        });
        let outlines: Vec<_> = self
            .flow
            .iter()
            .map(|flow| flow.get_ref().outline())
            .collect();
        let (declared, tally) =
            flow::validate(&subflows.collect::<Result<Vec<_>, _>>()?, &outlines).map_err(refuse)?;
        Ok(Flows {
            declared,
            default,
            tally,
        })
    }
}

impl Flow {
    fn outline(&self) -> DeclaredFlow {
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
    fn declared(&self) -> Option<flow::Subflow> {
        let listed = |attributes: &Option<Words>| {
            attributes
                .as_ref()
                .map(|attributes| attributes.0.clone())
                .unwrap_or_default()
        };
        let timeout = self.timeout.as_ref().map(|timeout| timeout.0);
        let (pass, check) = match &self.pass {
            Some(Pass::Sentence(sentence)) => (sentence.clone(), None),
            Some(Pass::Command(command)) => {
                let check = VerifyCommand {
                    command: command.words().into(),
                    timeout: timeout.unwrap_or(seconds::<1800>()),
                };
                (
                    format!("`{}` exits 0", command.words().join(" ")),
                    Some(check),
                )
            }
            None => Default::default(),
        };
        let contract = Contract {
            name: self.name.as_ref()?.0.clone(),
            kind: self
                .kind
                .unwrap_or(match (&self.returns_to, &self.command) {
                    (None, _) => StepKind::Work,
                    (_, Some(_)) => StepKind::Check,
                    (_, None) => StepKind::Review,
                }),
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
}

/// One word or several, composed as the text of tasks is.
fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let word = |word: &String| match word.trim() {
        "" => Err(D::Error::custom("one of these is empty; remove it")),
        word => Ok(composed(word).into_owned()),
    };
    values::strings(deserializer)?.iter().map(word).collect()
}
