-- One text for SQLite and PostgreSQL, so only BIGINT and TEXT. Times are Unix milliseconds. Keys are
-- names and digests, never counters, so that any server can make them and an export keeps them.

-- A token's name is its machine's name.
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    admin BIGINT NOT NULL,
    seed_block BIGINT NOT NULL UNIQUE,
    created BIGINT NOT NULL,
    revoked BIGINT
);

CREATE TABLE adapters (
    id TEXT PRIMARY KEY,
    backend TEXT NOT NULL,
    name TEXT NOT NULL
);

CREATE TABLE drivers (
    id TEXT PRIMARY KEY,
    adapter_id TEXT NOT NULL REFERENCES adapters (id),
    -- The protocol's Driver, as JSON.
    description TEXT NOT NULL,
    -- Orders the builds of one adapter, with the id for ties. At first it is the time of first sighting.
    position BIGINT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    reports BIGINT NOT NULL,
    programs BIGINT NOT NULL,
    results BIGINT NOT NULL
);
CREATE INDEX drivers_by_adapter ON drivers (adapter_id, position);

-- A machine's latest word on each of its drivers.
CREATE TABLE machine_drivers (
    machine TEXT NOT NULL,
    driver_id TEXT NOT NULL REFERENCES drivers (id),
    last_contact BIGINT NOT NULL,
    -- Why the adapter is sick; NULL if it is well.
    unusable TEXT,
    programs_per_minute BIGINT NOT NULL,
    reports BIGINT NOT NULL,
    limbwise TEXT NOT NULL,
    naga TEXT NOT NULL,
    PRIMARY KEY (machine, driver_id)
);
CREATE INDEX machine_drivers_by_contact ON machine_drivers (machine, last_contact);

-- What makes a second delivery count once. Pages never scan it.
CREATE TABLE reports (
    machine TEXT NOT NULL,
    id TEXT NOT NULL,
    driver_id TEXT NOT NULL,
    received BIGINT NOT NULL,
    PRIMARY KEY (machine, id)
);

-- A driver's history. `day` counts days since 1970.
CREATE TABLE driver_days (
    driver_id TEXT NOT NULL REFERENCES drivers (id),
    day BIGINT NOT NULL,
    programs BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    PRIMARY KEY (driver_id, day)
);

-- What passed: one row for each driver, since a report touches hundreds of cells at once.
CREATE TABLE coverage (
    driver_id TEXT PRIMARY KEY REFERENCES drivers (id),
    -- JSON: {"add": {"64": 12, "65-128": 3}}, the programs by op and width class.
    cells TEXT NOT NULL
);

CREATE TABLE findings (
    -- The signature.
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    -- That of its examples; `unknown` only while none of them names a layer.
    layer TEXT NOT NULL,
    -- JSON: [["sext", 32], ["icmp.slt", 64]], the ops and widths of its smallest example.
    ops TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    hits BIGINT NOT NULL,
    -- `open`, `duplicate` or `invalid`.
    triage TEXT NOT NULL,
    duplicate_of TEXT,
    tracker TEXT
);
CREATE INDEX findings_by_age ON findings (first_seen, id);

-- A few for each finding, always with the smallest.
CREATE TABLE examples (
    -- A digest of the finding's id and the case as the server prints it.
    id TEXT PRIMARY KEY,
    finding_id TEXT NOT NULL REFERENCES findings (id),
    -- Smaller is simpler.
    size BIGINT NOT NULL,
    -- As in findings, but its own: one signature spans many widths.
    layer TEXT NOT NULL,
    ops TEXT NOT NULL,
    -- The protocol's Finding, as JSON.
    finding TEXT NOT NULL,
    -- Where it was first seen.
    driver_id TEXT NOT NULL REFERENCES drivers (id),
    created BIGINT NOT NULL
);
CREATE INDEX examples_by_finding ON examples (finding_id, size);

-- What one shader did on one input on one driver. It outlives its example.
CREATE TABLE verdicts (
    finding_id TEXT NOT NULL REFERENCES findings (id),
    driver_id TEXT NOT NULL REFERENCES drivers (id),
    example_id TEXT NOT NULL,
    shader_hash TEXT NOT NULL,
    naga TEXT NOT NULL,
    -- The latest Limbwise to give this verdict.
    limbwise TEXT NOT NULL,
    -- `failing`, `passing`, `flaky` or `not-applicable`. A pass and a failure together are `flaky`.
    verdict TEXT NOT NULL,
    reason TEXT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (finding_id, driver_id, example_id, shader_hash, naga)
);
CREATE INDEX verdicts_by_driver ON verdicts (driver_id, example_id);

-- Derived from the verdicts and the order of builds, in the transaction that changes either.
CREATE TABLE states (
    finding_id TEXT NOT NULL REFERENCES findings (id),
    driver_id TEXT NOT NULL REFERENCES drivers (id),
    -- `failing`, `regressed`, `flaky`, `passing`, `fixed` or `not-applicable`.
    state TEXT NOT NULL,
    -- The programs that failed this way here.
    hits BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (finding_id, driver_id)
);
CREATE INDEX states_by_driver ON states (driver_id, state);
CREATE INDEX states_by_state ON states (state, finding_id, driver_id);
