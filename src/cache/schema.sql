-- The commits that everything below was derived from.
CREATE TABLE source (shared TEXT, private TEXT);
INSERT INTO source VALUES (NULL, NULL);

-- A copy of each record. `side` is 0 for the shared store and 1 for the private one.
CREATE TABLE file (folder TEXT, name TEXT, side INT, body BLOB);
CREATE UNIQUE INDEX file_name ON file (folder, name, side);
CREATE TABLE damage (folder TEXT, path TEXT, problem TEXT, PRIMARY KEY (folder, path)) WITHOUT ROWID;

CREATE TABLE bead (
    key TEXT PRIMARY KEY, id TEXT, private INT, deleted INT, life INT, failed INT, own_deferral INT,
    blocked INT, deferral INT, skipped INT, status TEXT, flags INT, priority INT, created INT, offered INT,
    facets TEXT, former TEXT, lead_time INT, position INT,
    pruned INT, unchecked_lease INT, title_marks TEXT, active INT, ending INT
) WITHOUT ROWID;
CREATE INDEX bead_lease ON bead (unchecked_lease) WHERE unchecked_lease IS NOT NULL;
CREATE INDEX bead_active ON bead (active) WHERE active IS NOT NULL;
-- What finds a bead: its id (kind 0), its id without the prefix (1) and its former ids (2).
-- A peer's bead has only its ids (3). An unfinished bead also has the marks of its title (4).
-- namesakes.rs explains kind 5.
CREATE TABLE name (kind INT, name TEXT, key TEXT, PRIMARY KEY (kind, name, key)) WITHOUT ROWID;
CREATE TABLE edge (source TEXT, target TEXT, type TEXT, blocking INT, PRIMARY KEY (source, target, type)) WITHOUT ROWID;
CREATE INDEX edge_target ON edge (target, blocking);

-- Each set that a list can ask for, already in list order. A member counts from `wake` on.
CREATE TABLE facet (
    facet TEXT, status TEXT, flags INT, priority INT, age INT, position INT, id TEXT, key TEXT, wake INT,
    PRIMARY KEY (facet, status, flags, priority, age, position, id, key)
) WITHOUT ROWID;
CREATE INDEX facet_wake ON facet (wake) WHERE wake > 0;
-- The size of each set, so that a cut list can state its total without counting. `timed` members have a lead time,
-- and `lead` is the sum of those, in seconds.
CREATE TABLE counts (
    facet TEXT, status TEXT, flags INT, size INT, timed INT, lead INT, PRIMARY KEY (facet, status, flags)
) WITHOUT ROWID;
