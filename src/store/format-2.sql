-- Format 2 tells apart tasks and records that have the same words and stand in different places.
-- A new column is NULL in an old row until that task or record is next seen.

-- Names the headings, parents and project that the task had when it was first seen.
ALTER TABLE tasks ADD COLUMN first_context BLOB;

-- The revisions that a task had before, one after the other. Format 1 kept at most one.
DROP INDEX departed_by_open_revision;
ALTER TABLE tasks RENAME COLUMN open_revision TO former_revisions;
CREATE INDEX departed_and_reworded ON tasks (gone) WHERE gone IS NOT NULL AND former_revisions IS NOT NULL;

-- `digest` is what verdicts and keeps call a record. These say what it said, and where it stood, when it was last seen.
ALTER TABLE records ADD COLUMN words BLOB;
ALTER TABLE records ADD COLUMN location BLOB;
ALTER TABLE records ADD COLUMN section BLOB;
ALTER TABLE records ADD COLUMN day INTEGER; -- days since 1970
-- The number that it had before it was moved, or else its own.
ALTER TABLE records ADD COLUMN first_number INTEGER;
UPDATE records SET words = digest, first_number = number;
DROP INDEX absent_records;
CREATE INDEX absent_records ON records (words) WHERE NOT present;

-- A keep names the revision that was kept.
UPDATE standings
SET value = json_set(value, '$.keep.revision', lower(hex(tasks.revision)))
FROM tasks WHERE tasks.key = standings.task AND value -> '$.keep' IS NOT NULL;

-- Format 1 read no notes, so those that are found next may have been there all along.
INSERT INTO settings SELECT 'has_unread_notes', 'true' WHERE EXISTS (SELECT 1 FROM tasks);

-- What standing rule each record states. A record of format 1 gets its row when a judge next reads it.
-- `version` rises with each write, so that a reader can fetch only what has changed.
CREATE TABLE rule_notes (version INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL UNIQUE, note TEXT NOT NULL);

-- A run that is charged its allowance says so. Format 1 worked that out from how the run had failed.
UPDATE runs SET run_end = json_set(run_end, '$.report.assumed_usd', terms ->> '$.allowance')
WHERE run_end ->> '$.outcome.failed.code' IN ('deadline_exceeded', 'lost')
    AND run_end ->> '$.report.cost_usd' IS NULL AND terms ->> '$.allowance' IS NOT NULL;
