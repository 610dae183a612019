package maintain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// described lists what the catalog says of the tables in the schema live, by their names.
const described = `
	WITH c AS (SELECT *, oid::regclass AS name FROM pg_class WHERE relnamespace = 'live'::regnamespace)
	SELECT (name, relowner::regrole, ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1), reloptions, relreplident, relrowsecurity, relforcerowsecurity, reltablespace,
		pg_get_expr(relpartbound, oid), pg_get_indexdef(oid), obj_description(oid, 'pg_class'),
		(SELECT reloptions FROM pg_class t WHERE t.oid = c.reltoastrelid), (SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = c.oid),
		(SELECT indisreplident FROM pg_index WHERE indexrelid = c.oid))::text FROM c
	UNION ALL SELECT (name, attname, attnotnull, attstorage, attstattarget, attacl, attgenerated, col_description(c.oid, attnum),
		ARRAY(SELECT o FROM unnest(attoptions) o WHERE o !~ '^pg_attver='), -- which some servers set anew for each column
		(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)))::text
	FROM c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	UNION ALL SELECT (name, conname, pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint'))::text FROM c JOIN pg_constraint k ON conrelid = c.oid
	UNION ALL SELECT (pg_get_triggerdef(t.oid), tgenabled, obj_description(t.oid, 'pg_trigger'))::text FROM c JOIN pg_trigger t ON tgrelid = c.oid AND NOT tgisinternal
	UNION ALL SELECT (pg_get_statisticsobjdef(oid), stxstattarget, stxowner, obj_description(oid, 'pg_statistic_ext'))::text FROM pg_statistic_ext
	UNION ALL SELECT p::text FROM pg_policies p
	UNION ALL SELECT p::text FROM pg_publication_tables p`

func TestCopyKeepsWhatThePartitionHad(t *testing.T) {
	f := setup(t, 20)
	f.insert(21, 30, "2020-01-02")
	worker, url := f.NewRole()
	reader, _ := f.NewRole()
	names := strings.NewReplacer("WORKER", worker, "READER", reader, "DATABASE db", "DATABASE "+f.Name, "ODD", `live."Odd; 'one'"`)
	f.Exec(names.Replace("GRANT CREATE ON DATABASE db TO WORKER; ALTER TABLE pings OWNER TO WORKER"))
	f.DatabaseURL = url
	f.load("")
	f.Exec(names.Replace(`
		ALTER DEFAULT PRIVILEGES FOR ROLE WORKER GRANT INSERT ON TABLES TO READER;
		ALTER TABLE ` + second + ` OWNER TO READER;
		ALTER TABLE ` + first + ` RENAME TO "Odd; 'one'";
		ALTER TABLE live.pings ADD twice integer GENERATED ALWAYS AS (2 * id) STORED, ADD CONSTRAINT positive CHECK (id > 0);
		ALTER TABLE ODD SET (fillfactor = 90, toast.autovacuum_enabled = off), ALTER note SET STORAGE MAIN, ALTER note SET DEFAULT 'none',
			ALTER note SET STATISTICS 7, ALTER id SET (n_distinct = -1), ADD CONSTRAINT "own check" CHECK (note <> ''),
			ADD CONSTRAINT own_unique UNIQUE (note) WITH (fillfactor = 70) DEFERRABLE, ADD CONSTRAINT own_apart EXCLUDE (id WITH =), ENABLE ROW LEVEL SECURITY;
		CREATE UNIQUE INDEX "Own id" ON ODD (id) WITH (fillfactor = 80);
		CREATE INDEX own_lower ON ODD (lower(note) DESC) INCLUDE (id) WHERE id > 3;
		ALTER INDEX live.own_lower ALTER 1 SET STATISTICS 9;
		ALTER TABLE ODD REPLICA IDENTITY USING INDEX "Own id";
		CREATE STATISTICS live.own_statistics ON id, note FROM ODD;
		ALTER STATISTICS live.own_statistics OWNER TO WORKER;
		CREATE TRIGGER own BEFORE UPDATE OF note ON ODD FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		CREATE TRIGGER shared BEFORE UPDATE ON live.pings FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		ALTER TABLE ODD ENABLE REPLICA TRIGGER own, DISABLE TRIGGER shared;
		CREATE POLICY few ON ODD AS RESTRICTIVE FOR UPDATE TO READER USING (id < 5) WITH CHECK (id < 6);
		CREATE POLICY every ON ODD USING (true);
		CREATE PUBLICATION some_rows FOR TABLE ODD (id, note) WHERE (id > 1);
		ALTER PUBLICATION some_rows OWNER TO WORKER;
		GRANT SELECT, UPDATE (note) ON ODD TO READER WITH GRANT OPTION;
		GRANT SELECT (id) ON ODD TO PUBLIC;
		COMMENT ON COLUMN ODD.note IS 'a ''column''';
		COMMENT ON INDEX live.own_lower IS 'an index';
		COMMENT ON CONSTRAINT own_unique ON ODD IS 'a constraint';
		COMMENT ON TRIGGER own ON ODD IS 'a trigger';
		COMMENT ON POLICY few ON ODD IS 'a policy';
		COMMENT ON STATISTICS live.own_statistics IS 'statistics'`))
	f.Exec("CREATE TABLE before AS " + described)

	result := f.maintain("")
	require.Contains(t, of("rewrite", result.Done), names.Replace("ODD"), result.Left)
	f.RequireSame("TABLE before", described)
	require.Contains(t, result.Warnings, "the rewrite of "+second+" is not done: the role "+worker+" does not own it and its parent; make it a member of "+reader)

	f.Exec(names.Replace("GRANT READER TO WORKER; GRANT CREATE ON SCHEMA live TO READER"))
	for _, obstacle := range []struct{ make, undo, reason string }{
		{"CREATE VIEW day AS TABLE " + second, "DROP VIEW day", "view day depends on it"},
		{"CREATE TABLE notes (id integer, at timestamptz, FOREIGN KEY (id, at) REFERENCES live.pings)", "DROP TABLE notes", "the foreign key notes_"},
		{"CREATE PUBLICATION everything FOR ALL TABLES", "DROP PUBLICATION everything", "the publication everything would send the copy"},
	} {
		f.Exec(obstacle.make)
		require.Contains(t, of("rewrite", f.maintain("").Left)[second].Reason, obstacle.reason)
		require.Empty(t, f.leftovers())
		f.Exec(obstacle.undo)
	}
	require.Contains(t, of("rewrite", f.maintain("").Done), second)
	f.RequireSame("TABLE before", described)
	f.RequireSame("TABLE pings", "SELECT id, at, note, geom FROM live.pings")
}
