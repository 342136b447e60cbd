-- The parts of Home Assistant's recorder schema that gemelo reads, with a few rows.
PRAGMA journal_mode = WAL;
PRAGMA wal_autocheckpoint = 0;
CREATE TABLE states_meta (metadata_id INTEGER PRIMARY KEY, entity_id TEXT);
CREATE TABLE state_attributes (attributes_id INTEGER PRIMARY KEY, shared_attrs TEXT);
CREATE TABLE states (
    state_id INTEGER PRIMARY KEY, metadata_id INTEGER, state TEXT, attributes_id INTEGER, old_state_id INTEGER,
    last_updated_ts FLOAT, last_changed_ts FLOAT,
    context_id_bin BLOB, context_user_id_bin BLOB, context_parent_id_bin BLOB
);
CREATE TABLE event_types (event_type_id INTEGER PRIMARY KEY, event_type TEXT);
CREATE TABLE events (event_id INTEGER PRIMARY KEY, event_type TEXT, event_type_id INTEGER, context_id_bin BLOB);
CREATE TABLE statistics_meta (id INTEGER PRIMARY KEY, statistic_id TEXT, unit_of_measurement TEXT, has_sum BOOLEAN);
CREATE TABLE statistics (metadata_id INTEGER, start_ts FLOAT, mean FLOAT, state FLOAT, sum FLOAT);
CREATE TABLE recorder_runs (start DATETIME, "end" DATETIME);

INSERT INTO recorder_runs VALUES ('2027-01-15 07:00:00.000000', NULL);
INSERT INTO states_meta VALUES (1, 'sensor.loft'), (2, 'light.hall'), (3, 'climate.room'), (4, 'sensor.energy');
INSERT INTO state_attributes VALUES
    (1, '{"unit_of_measurement":"°C"}'), (2, '{"unit_of_measurement":"°F"}'),
    (3, '{"temperature":21}'), (4, '{"temperature":19}'),
    (5, '{"unit_of_measurement":"kWh","state_class":"total_increasing"}');
INSERT INTO event_types VALUES (1, 'automation_triggered');
INSERT INTO events VALUES (1, NULL, 1, CAST('context-number-3' AS BLOB));
INSERT INTO statistics_meta VALUES (7, 'sensor.loft', '°C', 0);
INSERT INTO statistics VALUES (7, 1799992800, 17.5, NULL, NULL), (7, 1800000000, 18.6, NULL, NULL);
INSERT INTO states VALUES
    (1, 1, '18.6', 1, NULL, 1800000001, NULL, NULL, NULL, NULL),
    (2, 1, 'unavailable', 1, 1, 1800000002, NULL, NULL, NULL, NULL),
    (3, 1, '65.48', 2, 2, 1800000003, NULL, NULL, NULL, NULL),
    (4, 2, 'off', NULL, NULL, 1800000010, NULL, CAST('context-number-0' AS BLOB), NULL, NULL),
    (5, 2, 'on', NULL, 4, 1800000020, NULL, CAST('context-number-1' AS BLOB), NULL, NULL),
    (6, 2, 'off', NULL, 5, 1800000030, NULL, CAST('context-number-2' AS BLOB), x'01', NULL),
    (7, 2, 'on', NULL, 6, 1800000040, NULL, CAST('context-number-3' AS BLOB), NULL, x'02'),
    (8, 2, 'off', NULL, 7, 1800000042, NULL, CAST('context-number-3' AS BLOB), NULL, x'02'),
    (9, 2, 'on', NULL, 8, 1800000060, NULL, CAST('context-number-4' AS BLOB), NULL, x'03'),
    (10, 3, 'heat', 3, NULL, 1800000070, NULL, NULL, NULL, NULL),
    (11, 3, 'heat', 4, 10, 1800000080, 1800000070, NULL, x'01', NULL),
    (12, 4, '100', 5, NULL, 1800000090, NULL, NULL, NULL, NULL);
