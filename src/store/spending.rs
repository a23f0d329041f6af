//! What the nodes have used, summed from their runs, so that no restart can reset it.

use std::collections::BTreeMap;

use super::{Result, Store, Transaction, columns::Micros};
use crate::model::{RunId, Spent, Time};

impl Store {
    /// By node name, of the runs that began on a day. A clock that was ahead may have dated some later.
    /// One that was killed or lost before it could state its cost is taken to have spent its allowance.
    pub fn spent(&self, day: std::ops::Range<Time>) -> Result<BTreeMap<String, Spent>> {
        let sql = r#"SELECT node, count(DISTINCT job) FILTER (WHERE counts), count(*) FILTER (WHERE counts), total(usd)
            FROM (SELECT node, job, coalesce(run_end ->> '$.report.cost_usd', iif(
                run_end ->> '$.outcome.failed.code' IN ('deadline_exceeded', 'lost'), terms ->> '$.allowance', 0)) AS usd,
                kind != '"check"'
                AND run_end -> '$.outcome.interrupted' IS NULL AND run_end ->> '$.outcome' IS NOT 'never_started' AS counts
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
                },
            ))
        })?;
        Ok(rows.into_iter().collect())
    }
}

impl Transaction<'_> {
    /// An id that no job's run has had or will have.
    pub fn spare_run_id(&self) -> Result<RunId> {
        let sql = "INSERT INTO sqlite_sequence SELECT 'runs', 0 WHERE 'runs' NOT IN (SELECT name FROM sqlite_sequence)";
        self.execute(sql, [])?;
        self.value(
            "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'runs' RETURNING seq",
            [],
        )
    }
}
