//! The config's tables, with their defaults.

use std::{
    collections::BTreeMap,
    num::{NonZeroU32, NonZeroUsize},
    time::Duration,
};

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::values::{self, CommandLine};
use crate::{markdown::Syntax, model::Status, schedule::Schedule};

/// `[files]`: what is read, and how.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub tasks: Vec<String>,
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub archives: Vec<String>,
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub decisions: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    sections: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    skip_sections: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    hold_words: Vec<String>,
    #[schemars(with = "BTreeMap<String, String>")]
    markers: BTreeMap<char, Status>,
}

impl Default for Files {
    fn default() -> Self {
        let Syntax {
            hold_words,
            markers,
            sections,
            skip_sections,
        } = Syntax::default();
        let (tasks, archives, decisions) = (
            vec!["tasks.md".into()],
            vec!["done.md".into()],
            vec!["decision-log".into()],
        );
        Self {
            tasks,
            archives,
            decisions,
            sections,
            skip_sections,
            hold_words,
            markers,
        }
    }
}

impl Files {
    pub fn syntax(&self) -> Syntax {
        let composed = |words: &[String]| {
            words
                .iter()
                .map(|word| crate::model::text::composed(word).into_owned())
                .collect()
        };
        Syntax {
            hold_words: composed(&self.hold_words),
            markers: self.markers.clone(),
            sections: composed(&self.sections),
            skip_sections: composed(&self.skip_sections),
        }
    }
}

/// `[gate]`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub on_stale: OnStale,
    pub without_judge: WithoutJudge,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub steal_after: Duration,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub settle: Duration,
    /// When every open task is brought up to date.
    #[schemars(with = "String")]
    pub schedule: Schedule,
    #[schemars(with = "NonZeroUsize")]
    pub quorum: Spanned<NonZeroUsize>,
    #[serde(deserialize_with = "values::share")]
    pub max_close_share: f64,
    pub daily_tokens: u64,
    #[serde(deserialize_with = "values::dollars")]
    pub daily_usd: Option<f64>,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            on_stale: OnStale::Close,
            without_judge: WithoutJudge::Hold,
            steal_after: Duration::from_hours(24),
            settle: Duration::from_secs(15),
            schedule: "0 */6 * * *"
                .parse()
                .expect("the default schedule is valid"),
            quorum: Spanned::new(0..0, NonZeroUsize::MIN),
            max_close_share: 0.5,
            daily_tokens: 2_000_000,
            daily_usd: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnStale {
    Close,
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WithoutJudge {
    Hold,
    Dispatch,
}

/// `[[probe]]`: a read-only command whose exit status says whether its description is true.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    pub description: String,
    #[schemars(with = "CommandLine")]
    pub command: Spanned<CommandLine>,
    #[serde(
        default = "seconds::<10>",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
    #[serde(
        default = "seconds::<600>",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub every: Duration,
}

/// `[retry]`
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    pub attempts: NonZeroU32,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub backoff: Duration,
    #[serde(deserialize_with = "values::duration")]
    #[schemars(with = "String")]
    pub max_backoff: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        let attempts = const { NonZeroU32::new(3).expect("3 is not zero") };
        Self {
            attempts,
            backoff: Duration::from_secs(5),
            max_backoff: Duration::from_mins(10),
        }
    }
}

/// `[verify]`: the check that work must pass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    #[schemars(with = "CommandLine")]
    pub command: Spanned<CommandLine>,
    #[serde(
        default = "Verify::usual_timeout",
        deserialize_with = "values::nonzero_duration"
    )]
    #[schemars(with = "String")]
    pub timeout: Duration,
}

impl Verify {
    pub fn usual_timeout() -> Duration {
        Duration::from_mins(30)
    }
}

pub(super) fn seconds<const COUNT: u64>() -> Duration {
    Duration::from_secs(COUNT)
}
