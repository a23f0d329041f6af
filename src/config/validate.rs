//! The rules that span more than one setting.

use toml::Spanned;

use super::{Config, Role};
use crate::model::Diagnostic;

impl Config {
    pub(super) fn validate(&self) -> Result<(), Diagnostic> {
        for judge in &self.judge {
            judge
                .get_ref()
                .check()
                .map_err(|problem| self.source.problem(judge.span(), problem))?;
        }
        for node in &self.node {
            node.get_ref()
                .check()
                .map_err(|problem| self.source.problem(node.span(), problem))?;
        }
        for channel in &self.notify {
            channel
                .get_ref()
                .check()
                .map_err(|problem| self.source.problem(channel.span(), problem))?;
        }
        self.check_names("[[notify]]", &self.notify, super::Notify::name)?;
        self.check_panel()?;
        self.check_names("flow", &self.flow, |flow| &flow.name)?;
        self.check_names("node", &self.node, |node| &node.name)?;
        self.check_names("probe", &self.probe, |probe| &probe.name)
    }

    fn check_panel(&self) -> Result<(), Diagnostic> {
        let Some(first) = self.judge.first() else {
            return Ok(());
        };
        let without = |role| self.judges().filter(|judge| judge.role != role).count();
        let (sweepers, confirmers, quorum) = (
            without(Role::Confirm),
            without(Role::Sweep),
            &self.gate.quorum,
        );
        if sweepers == 0 || confirmers == 0 {
            let missing = if sweepers == 0 { "sweep" } else { "confirm" };
            return Err(self.source.problem(
                first.span(),
                format!("no judge may {missing}; add one, or remove a `role`"),
            ));
        }
        if quorum.get_ref().get() > confirmers {
            let problem = format!(
                "the quorum is more than the number of judges that may confirm, {confirmers}; lower it"
            );
            return Err(self.source.problem(quorum.span(), problem));
        }
        let is_unpriced = |judge: &&Spanned<super::Judge>| {
            judge.get_ref().input_price.is_none()
                && judge.get_ref().kind != super::JudgeKind::Claude
        };
        match self
            .judge
            .iter()
            .find(is_unpriced)
            .filter(|_| self.gate.daily_usd.is_some())
        {
            Some(judge) => Err(self.source.problem(
                judge.span(),
                "`daily_usd` needs this judge's `input_price` and `output_price`",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check_names<T>(
        &self,
        what: &str,
        tables: &[Spanned<T>],
        name: fn(&T) -> &str,
    ) -> Result<(), Diagnostic> {
        let mut names = std::collections::HashSet::new();
        match tables
            .iter()
            .find(|table| !names.insert(name(table.get_ref()).to_lowercase()))
        {
            Some(table) => {
                let problem = format!(
                    "another {what} is named `{}`; rename one",
                    name(table.get_ref())
                );
                Err(self.source.problem(table.span(), problem))
            }
            None => Ok(()),
        }
    }
}
