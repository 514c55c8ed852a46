-- A store as format 1 wrote it. Every later release must open it, so never edit this file.
PRAGMA application_id = 1380994126;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE changes (
        tenant TEXT NOT NULL, version INTEGER NOT NULL, ids TEXT NOT NULL,
        PRIMARY KEY (tenant, version));
INSERT INTO "changes" VALUES('ana',1,'["a"]');
INSERT INTO "changes" VALUES('ana',2,'["b"]');
CREATE TABLE records (
        tenant TEXT NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL,
        revision INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL, actor TEXT,
        thread TEXT, title TEXT, kind TEXT NOT NULL, key TEXT, source TEXT, metadata TEXT NOT NULL,
        analyser INTEGER NOT NULL, terms TEXT NOT NULL, traits INTEGER NOT NULL, title_key TEXT,
        passages INTEGER NOT NULL, vectors BLOB NOT NULL,
        PRIMARY KEY (tenant, id));
INSERT INTO "records" VALUES('ana','a',1798194132931564939,1798194132931564939,1773050400123,'We picked Postgres','Bo','standup','Storage','fact','database','notes.md','{"tags":["db"]}',1,'storag pick postgr',20,'storage',1,X'0000803F00000000');
INSERT INTO "records" VALUES('ana','b',1798194132933144125,1798194132933144125,1773014400000,'Lunch',NULL,NULL,NULL,'event',NULL,NULL,'{}',1,'lunch',0,NULL,1,X'000000000000803F');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('model','{"name": null, "known_by_name": false, "dimensions": 2, "probe": null}');
CREATE TABLE state (
        tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
        revision INTEGER NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (tenant, namespace, name));
CREATE TABLE tenants (tenant TEXT PRIMARY KEY, epoch TEXT NOT NULL, version INTEGER NOT NULL);
INSERT INTO "tenants" VALUES('ana','cb7b15c5a0965788',2);
CREATE INDEX records_by_key ON records (tenant, key, id) WHERE key IS NOT NULL;
COMMIT;
