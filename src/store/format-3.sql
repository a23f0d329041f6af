-- Format 3 adds proposals.

-- One that has been accepted or dismissed is kept for a while, so that it is not proposed again.
CREATE TABLE proposals (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    proposal TEXT NOT NULL,
    settled INTEGER
);
CREATE INDEX waiting_proposals ON proposals (number) WHERE settled IS NULL;

-- The messages of conversations that a judge has read, so that each is paid for once.
CREATE TABLE read_messages (digest BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
