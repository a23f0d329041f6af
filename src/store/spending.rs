//! Counts what the judges and the nodes have used. The nodes' part is summed from their runs, so
//! that no restart can reset it.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use super::{Result, Store, Transaction, columns::Micros};
use crate::model::{RunId, Spent, Time, Usage};

impl Store {
    /// What the judges have used on a day.
    pub fn usage_on(&self, day: NaiveDate) -> Result<Usage> {
        let sql = "SELECT calls, input_tokens, output_tokens, cost_usd FROM usage WHERE day = ?";
        let usage = self.row(sql, [day], |row| {
            let count = |column| row.get(column).map(i64::cast_unsigned);
            Ok(Usage {
                calls: count(0)?,
                input_tokens: count(1)?,
                output_tokens: count(2)?,
                cost_usd: row.get(3)?,
            })
        })?;
        Ok(usage.unwrap_or_default())
    }

    /// What each node's runs of one day have used. The day has an end because a clock that was
    /// ahead may have dated some runs later.
    pub fn spent(&self, day: std::ops::Range<Time>) -> Result<BTreeMap<String, Spent>> {
        let sql = r#"SELECT node, count(DISTINCT job) FILTER (WHERE counts),
                count(*) FILTER (WHERE counts), total(coalesce(stated, assumed)),
                max(coalesce(stated, iif(is_done, 0.0, NULL))) FILTER (WHERE counts)
            FROM (SELECT node, job,
                run_end ->> '$.report.cost_usd' AS stated,
                run_end ->> '$.report.assumed_usd' AS assumed,
                run_end ->> '$.outcome' = 'done' AS is_done,
                kind != '"check"'
                    AND run_end -> '$.outcome.interrupted' IS NULL
                    AND run_end ->> '$.outcome' IS NOT 'never_started' AS counts
                FROM runs WHERE started >= ? AND started < ?)
            GROUP BY node"#;
        let rows = self.rows(sql, [Micros(day.start), Micros(day.end)], |row| {
            let count = |column| row.get::<_, u32>(column).map(|count| count as usize);
            Ok((
                row.get(0)?,
                Spent {
                    jobs: count(1)?,
                    runs: count(2)?,
                    usd: row.get(3)?,
                    costliest_run: row.get(4)?,
                },
            ))
        })?;
        Ok(rows.into_iter().collect())
    }
}

impl Transaction<'_> {
    pub fn add_usage(&self, day: NaiveDate, usage: Usage) -> Result<()> {
        let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET calls = calls + ?2, input_tokens = input_tokens + ?3,
            output_tokens = output_tokens + ?4, cost_usd = cost_usd + ?5";
        // The counts come from a server, which could report anything.
        let [calls, input, output] = [usage.calls, usage.input_tokens, usage.output_tokens]
            .map(|count| count.min(1 << 40) as i64);
        self.execute(sql, (day, calls, input, output, usage.cost_usd))
            .map(drop)
    }

    /// An id that no job's run has had or will have.
    pub fn spare_run_id(&self) -> Result<RunId> {
        let sql = "INSERT INTO sqlite_sequence SELECT 'runs', 0
            WHERE 'runs' NOT IN (SELECT name FROM sqlite_sequence)";
        self.execute(sql, [])?;
        self.value(
            "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'runs' RETURNING seq",
            [],
        )
    }
}
