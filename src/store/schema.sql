-- Format 1. Times are microseconds since 1970 UTC, digests are 16 bytes, and TEXT named for a model type is its JSON.

-- Single values, listed in settings.rs.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Each task as it was last seen.
CREATE TABLE tasks (
    key INTEGER PRIMARY KEY,
    file TEXT NOT NULL,
    id TEXT NOT NULL,
    title TEXT NOT NULL,
    revision BLOB NOT NULL,
    place BLOB NOT NULL,
    status TEXT NOT NULL,
    opened INTEGER, -- days since 1970
    typed INTEGER,
    untouched_since INTEGER NOT NULL,
    open_revision BLOB,
    was_closed INTEGER,
    gone INTEGER,
    records_before INTEGER NOT NULL,
    copies_before INTEGER NOT NULL,
    copies_after INTEGER NOT NULL
);
-- A task that has left the files is in no process's memory, and is looked up by each sign of its return.
CREATE INDEX departed_by_revision ON tasks (revision) WHERE gone IS NOT NULL;
CREATE INDEX departed_by_open_revision ON tasks (open_revision) WHERE gone IS NOT NULL AND open_revision IS NOT NULL;
CREATE INDEX departed_by_id ON tasks (id COLLATE NOCASE) WHERE gone IS NOT NULL AND id != '';
CREATE INDEX departed_in_progress ON tasks (gone) WHERE gone IS NOT NULL AND status = '"in_progress"';

-- The number given to each record. One that has disappeared keeps it until a judge is next asked.
CREATE TABLE records (number INTEGER PRIMARY KEY, digest BLOB NOT NULL, typed INTEGER, present INTEGER NOT NULL);
CREATE INDEX absent_records ON records (digest) WHERE NOT present;

-- Text that one of our commands wrote, which needs no time to settle.
CREATE TABLE vouched (digest BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- `version` rises with each write, so that a reader can fetch only what has changed.
CREATE TABLE standings (task INTEGER PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL);
CREATE INDEX standings_by_version ON standings (version);
CREATE TABLE memories (task INTEGER PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL);
CREATE INDEX memories_by_version ON memories (version);

CREATE TABLE edits (task INTEGER PRIMARY KEY, edit TEXT NOT NULL);

-- The user's own verdicts, from `keep` and `close`.
CREATE TABLE choices (task INTEGER PRIMARY KEY, choice TEXT NOT NULL);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL,
    task_id TEXT NOT NULL,
    title TEXT NOT NULL,
    revision BLOB NOT NULL,
    flow TEXT NOT NULL,
    records_before INTEGER NOT NULL,
    stop TEXT,
    ended INTEGER,
    ending TEXT
);
CREATE UNIQUE INDEX one_live_job_for_a_task ON jobs (task) WHERE ended IS NULL;
CREATE INDEX jobs_by_task ON jobs (task);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    step TEXT NOT NULL,
    kind TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    node TEXT NOT NULL,
    started INTEGER NOT NULL,
    queued INTEGER NOT NULL DEFAULT 0,
    terms TEXT NOT NULL,
    run_end TEXT,
    reply TEXT
);
CREATE UNIQUE INDEX one_live_run_for_a_step ON runs (job, step) WHERE run_end IS NULL;
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX runs_by_start ON runs (started);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    task INTEGER,
    task_id TEXT,
    run INTEGER,
    message TEXT NOT NULL
);

-- What the judges used on each of the user's days.
CREATE TABLE usage (
    day TEXT PRIMARY KEY,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL NOT NULL
) WITHOUT ROWID;

-- What has been told of each episode, the notices that await a receipt, and what is known of each channel.
CREATE TABLE episodes (id BLOB PRIMARY KEY, telling TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, notice TEXT NOT NULL);
CREATE INDEX outbox_by_channel ON outbox (channel);
CREATE TABLE routes (channel TEXT PRIMARY KEY, route TEXT NOT NULL) WITHOUT ROWID;

-- Each change of a task's marker that has been seen. What the very first reading finds is no change.
CREATE TABLE status_changes (at INTEGER NOT NULL, task INTEGER NOT NULL, was TEXT, status TEXT NOT NULL);
CREATE INDEX status_changes_by_time ON status_changes (at);
CREATE TRIGGER note_status_change BEFORE INSERT ON tasks
WHEN EXISTS (SELECT 1 FROM settings WHERE name = 'last_task_key')
    AND new.status IS NOT (SELECT status FROM tasks WHERE key = new.key)
BEGIN
    INSERT INTO status_changes
    VALUES (new.untouched_since, new.key, (SELECT status FROM tasks WHERE key = new.key), new.status);
END;

-- Each run and each chore, in the order in which they came.
CREATE TABLE timeline (
    place INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER UNIQUE REFERENCES runs ON DELETE CASCADE,
    chore TEXT,
    at INTEGER NOT NULL,
    cost_usd REAL
);
CREATE INDEX timeline_costs ON timeline (at, cost_usd) WHERE cost_usd IS NOT NULL;
-- Words are searched by their beginnings, since a Korean word carries its particle.
CREATE VIRTUAL TABLE timeline_index USING fts5(words, status, kind, content = '', contentless_delete = 1, prefix = '1 2');
CREATE TRIGGER timeline_unindex AFTER DELETE ON timeline BEGIN DELETE FROM timeline_index WHERE rowid = old.place; END;
