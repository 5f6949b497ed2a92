-- Every new column may be NULL, which is what an export of version 1 gives it.

-- 1 for a token that can only read.
ALTER TABLE tokens ADD COLUMN reader BIGINT;

-- What the order of its builds rests on: `admin`, `version` or `sighting`. It is NULL until a server
-- has looked, which takes for an admin's any order that differs from first sighting.
ALTER TABLE adapters ADD COLUMN ordering TEXT;
-- Of two builds, one is known to be the earlier only if both have a rank, and they differ.
ALTER TABLE drivers ADD COLUMN rank BIGINT;

-- When the work behind `programs_per_minute` ended, and how long it took.
ALTER TABLE machine_drivers ADD COLUMN worked_until BIGINT;
ALTER TABLE machine_drivers ADD COLUMN worked_for BIGINT;

-- The first group that a machine named, with its evidence. An admin who splits it off sets its own id.
ALTER TABLE findings ADD COLUMN group_id TEXT;
ALTER TABLE findings ADD COLUMN cause TEXT;
CREATE INDEX findings_by_group ON findings (group_id);

-- What admins have done to a finding or an adapter.
CREATE TABLE changes (
    subject TEXT NOT NULL,
    number BIGINT NOT NULL,
    time BIGINT NOT NULL,
    who TEXT NOT NULL,
    what TEXT NOT NULL,
    PRIMARY KEY (subject, number)
);

-- Browsers that have signed in. An export leaves them out.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL,
    expires BIGINT NOT NULL
);
