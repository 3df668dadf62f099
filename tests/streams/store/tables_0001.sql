CREATE TABLE alerts (
	id TEXT NOT NULL,
	monitor TEXT NOT NULL,
	series TEXT NOT NULL,
	kind TEXT NOT NULL,
	severity TEXT NOT NULL,
	start BIGINT NOT NULL,
	raised BIGINT NOT NULL,
	"end" BIGINT,
	score DOUBLE PRECISION,
	observed DOUBLE PRECISION,
	expected_low DOUBLE PRECISION,
	expected_high DOUBLE PRECISION,
	detector TEXT NOT NULL,
	summary TEXT NOT NULL,
	timed BOOLEAN NOT NULL,
	shape TEXT,
	shape_distance DOUBLE PRECISION,
	muted BOOLEAN NOT NULL,
	event_id TEXT,
	stored BIGINT NOT NULL,
	acknowledged BIGINT,
	acknowledged_by TEXT,
	verdict BOOLEAN,
	note TEXT,
	shape_name TEXT,
	parts JSON NOT NULL,
	window_onset INTEGER NOT NULL,
	"window" BYTEA NOT NULL,
	PRIMARY KEY (id)
);
CREATE INDEX alerts_by_series ON alerts (monitor, series, raised);
CREATE INDEX alerts_by_kind ON alerts (kind, raised);
CREATE INDEX alerts_named ON alerts (raised) WHERE shape_name IS NOT NULL;
CREATE INDEX alerts_by_time ON alerts (raised, severity, timed);
CREATE INDEX alerts_by_end ON alerts ("end", severity);
CREATE TABLE blocks (
	id BIGSERIAL NOT NULL,
	monitor TEXT NOT NULL,
	partition INTEGER NOT NULL,
	level INTEGER NOT NULL,
	bucket INTEGER NOT NULL,
	first_time BIGINT NOT NULL,
	last_time BIGINT NOT NULL,
	points INTEGER NOT NULL,
	data BYTEA NOT NULL,
	PRIMARY KEY (id)
);
CREATE INDEX blocks_by_bucket ON blocks (monitor, level, bucket, last_time, first_time, points);
CREATE TABLE series (
	monitor TEXT NOT NULL,
	name TEXT NOT NULL,
	partition INTEGER NOT NULL,
	other_partition INTEGER,
	points BIGINT NOT NULL,
	last_time BIGINT NOT NULL,
	learning BOOLEAN NOT NULL,
	silent BOOLEAN NOT NULL,
	PRIMARY KEY (monitor, name)
);
CREATE INDEX series_split ON series (monitor) WHERE other_partition IS NOT NULL;
CREATE TABLE partitions (
	monitor TEXT NOT NULL,
	partition INTEGER NOT NULL,
	owner TEXT,
	epoch BIGINT NOT NULL,
	step BIGINT NOT NULL,
	checkpoint BIGINT NOT NULL,
	positions JSON NOT NULL,
	feedback BIGINT NOT NULL,
	newest BIGINT,
	updated BIGINT NOT NULL,
	source TEXT,
	lag BIGINT,
	caught_up BOOLEAN NOT NULL,
	counts JSON NOT NULL,
	PRIMARY KEY (monitor, partition)
);
CREATE TABLE state (
	monitor TEXT NOT NULL,
	partition INTEGER NOT NULL,
	key TEXT NOT NULL,
	step BIGINT NOT NULL,
	data BYTEA,
	PRIMARY KEY (monitor, partition, key, step)
);
CREATE TABLE journal (
	monitor TEXT NOT NULL,
	partition INTEGER NOT NULL,
	step BIGINT NOT NULL,
	data BYTEA NOT NULL,
	PRIMARY KEY (monitor, partition, step)
);
CREATE TABLE rejected (
	id BIGSERIAL NOT NULL,
	monitor TEXT NOT NULL,
	stored BIGINT NOT NULL,
	kind TEXT NOT NULL,
	reason TEXT NOT NULL,
	place TEXT,
	series TEXT,
	time BIGINT,
	payload BYTEA,
	PRIMARY KEY (id)
);
CREATE INDEX rejected_by_time ON rejected (stored);
CREATE INDEX rejected_by_kind ON rejected (kind, id);
CREATE TABLE feedback (
	id BIGSERIAL NOT NULL,
	monitor TEXT NOT NULL,
	time BIGINT NOT NULL,
	created BIGINT NOT NULL,
	alert_id TEXT NOT NULL,
	verdict BOOLEAN,
	shape_name TEXT,
	mute_series TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE silences (
	id BIGSERIAL NOT NULL,
	monitor TEXT,
	series TEXT NOT NULL,
	starts BIGINT NOT NULL,
	ends BIGINT NOT NULL,
	comment TEXT,
	author TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE outbox (
	receiver TEXT NOT NULL,
	alert_id TEXT NOT NULL,
	event TEXT NOT NULL,
	partition INTEGER NOT NULL,
	created BIGINT NOT NULL,
	status TEXT NOT NULL,
	detail TEXT,
	due BIGINT,
	attempts INTEGER NOT NULL,
	message_key TEXT,
	sent BIGINT,
	PRIMARY KEY (receiver, alert_id, event)
);
CREATE INDEX outbox_by_due ON outbox (receiver, due);
CREATE TABLE workers (
	id TEXT NOT NULL,
	host TEXT NOT NULL,
	pid INTEGER NOT NULL,
	started BIGINT NOT NULL,
	heartbeat BIGINT NOT NULL,
	stopped BIGINT,
	problem TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE duties (
	name TEXT NOT NULL,
	owner TEXT NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE notices (
	monitor TEXT NOT NULL,
	message TEXT NOT NULL,
	kind TEXT NOT NULL,
	stored BIGINT NOT NULL,
	PRIMARY KEY (monitor, message)
);
