//! Checks the rules that span more than one setting.

use std::collections::HashSet;

use toml::Spanned;

use super::{Config, Judge, JudgeKind, Node, Notify, Role};
use crate::model::Diagnostic;

impl Config {
    pub(super) fn validate(&self) -> Result<(), Diagnostic> {
        self.check_each(&self.judge, Judge::check)?;
        self.check_each(&self.node, Node::check)?;
        self.check_each(&self.notify, Notify::check)?;
        self.check_names("[[notify]]", &self.notify, Notify::name)?;
        self.check_panel()?;
        self.check_prices()?;
        self.check_names("flow", &self.flow, |flow| &flow.name)?;
        self.check_names("node", &self.node, |node| &node.name)?;
        self.check_names("probe", &self.probe, |probe| &probe.name)
    }

    /// Runs each table's own check, and points at the first table that fails it.
    fn check_each<T>(
        &self,
        tables: &[Spanned<T>],
        check: fn(&T) -> Result<(), String>,
    ) -> Result<(), Diagnostic> {
        for table in tables {
            check(table.get_ref()).map_err(|problem| self.source.problem(table.span(), problem))?;
        }
        Ok(())
    }

    /// Checks that the judges, if there are any, can fill both roles and reach the quorum.
    fn check_panel(&self) -> Result<(), Diagnostic> {
        let Some(first) = self.judge.first() else {
            return Ok(());
        };
        let without = |role| self.judges().filter(|judge| judge.role != role).count();
        let sweepers = without(Role::Confirm);
        let confirmers = without(Role::Sweep);
        let quorum = &self.gate.quorum;
        if sweepers == 0 || confirmers == 0 {
            let missing = if sweepers == 0 { "sweep" } else { "confirm" };
            return Err(self.source.problem(
                first.span(),
                format!("no judge may {missing}; add one, or remove a `role`"),
            ));
        }
        if quorum.get_ref().get() > confirmers {
            let problem = format!(
                "the quorum is more than the number of judges that may confirm, {confirmers}; \
                 lower it"
            );
            return Err(self.source.problem(quorum.span(), problem));
        }
        Ok(())
    }

    /// A budget in dollars needs the prices of every judge but `claude`, which reports its own
    /// cost.
    fn check_prices(&self) -> Result<(), Diagnostic> {
        if self.gate.daily_usd.is_none() {
            return Ok(());
        }
        for table in &self.judge {
            let judge = table.get_ref();
            if judge.input_price.is_none() && judge.kind != JudgeKind::Claude {
                let problem = "`daily_usd` needs this judge's `input_price` and `output_price`";
                return Err(self.source.problem(table.span(), problem));
            }
        }
        Ok(())
    }

    /// Checks that no two of these tables have the same name, in any letter case.
    pub(super) fn check_names<T>(
        &self,
        what: &str,
        tables: &[Spanned<T>],
        name: fn(&T) -> &str,
    ) -> Result<(), Diagnostic> {
        let mut names = HashSet::new();
        for table in tables {
            let name = name(table.get_ref());
            let is_new = names.insert(name.to_lowercase());
            if !is_new {
                let problem = format!("another {what} is named `{name}`; rename one");
                return Err(self.source.problem(table.span(), problem));
            }
        }
        Ok(())
    }
}
