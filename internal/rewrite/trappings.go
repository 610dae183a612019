package rewrite

import (
	"context"
	"fmt"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// grantee is the SQL for the role that the privilege a is given to.
const grantee = `CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END`

// trappings are queries of the statements that give the copy, once it has the name of the partition p, all
// else that p had. They run in this order. ATTACH has brought the triggers that come from the parent.
var trappings = []string{
	`SELECT format('ALTER INDEX %s.%I RENAME TO %I', p.relnamespace::regnamespace, twin, i.relname) FROM p, indexes i`,
	`SELECT format('ALTER TABLE %s CLUSTER ON %I', name, i.relname) FROM p, indexes i WHERE indisclustered`,
	`SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', indexrelid::regclass, attnum, attstattarget)
	FROM indexes JOIN pg_attribute ON attrelid = indexrelid WHERE attstattarget >= 0`,
	`SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', name, CASE relreplident WHEN 'f' THEN 'FULL' ELSE
		coalesce((SELECT format('USING INDEX %I', i.relname) FROM indexes i WHERE indisreplident), 'NOTHING') END)
	FROM p WHERE relreplident <> 'd'`,

	`SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = $1 AND tgparentid = 0 AND NOT tgisinternal`,
	`SELECT format('ALTER TABLE %s %s TRIGGER %I', name,
		CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE' END, tgname)
	FROM p, pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal`,

	`SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', policyname, name, permissive, cmd,
		(SELECT string_agg(quote_ident(r), ', ') FROM unnest(roles) r), 'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')')
	FROM p JOIN pg_policies ON (schemaname, tablename) = (nspname, relname)`,
	`SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name) FROM p WHERE relrowsecurity`,
	`SELECT format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name) FROM p WHERE relforcerowsecurity`,

	`SELECT concat_ws('; ', pg_get_statisticsobjdef(oid), statistics || ' SET STATISTICS ' || nullif(stxstattarget, -1),
		statistics || ' OWNER TO ' || stxowner::regrole)
	FROM pg_statistic_ext, format('ALTER STATISTICS %s.%I', stxnamespace::regnamespace, stxname) statistics WHERE stxrelid = $1`,
	`SELECT format('ALTER PUBLICATION %I ADD TABLE %s %s %s', pubname, name,
		(SELECT '(' || string_agg(quote_ident(attname), ', ') || ')' FROM pg_attribute WHERE attrelid = $1 AND attnum = ANY (prattrs)),
		'WHERE (' || pg_get_expr(prqual, prrelid) || ')')
	FROM p, pg_publication_rel JOIN pg_publication b ON b.oid = prpubid WHERE prrelid = $1`,

	`SELECT format('COMMENT ON %s %s IS %L', kind, identity, description) FROM parts JOIN pg_description USING (classoid, objoid, objsubid)`,
	`SELECT format('SECURITY LABEL FOR %I ON %s %s IS %L', provider, kind, identity, label) FROM parts JOIN pg_seclabel USING (classoid, objoid, objsubid)`,

	`SELECT format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole) FROM p`,
	`SELECT format('REVOKE ALL ON %s FROM %s', name, relowner::regrole) FROM p WHERE relacl IS NOT NULL`,
	`SELECT format('GRANT %s %s ON %s TO %s %s', a.privilege_type, columns, name, ` + grantee + `, CASE WHEN a.is_grantable THEN 'WITH GRANT OPTION' END)
	FROM p, LATERAL (
		SELECT '', relacl UNION ALL SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = $1 AND NOT attisdropped) lists(columns, acl),
		aclexplode(acl) a`,
}

// scope has what those queries share. parts is the partition and all on it that can bear a comment.
const scope = `
	WITH p AS (SELECT c.*, nspname, c.oid::regclass::text AS name FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1),
	indexes AS (` + numberedIndexes + `),
	parts AS (
		SELECT classoid, objoid, objsubid, o.identity,
			CASE o.type WHEN 'table column' THEN 'column' WHEN 'table constraint' THEN 'constraint' WHEN 'statistics object' THEN 'statistics' ELSE o.type END AS kind
		FROM (
			SELECT 'pg_class'::regclass::oid, $1, 0
			UNION ALL SELECT 'pg_class'::regclass, $1, attnum FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
			UNION ALL SELECT 'pg_class'::regclass, indexrelid, 0 FROM indexes
			UNION ALL SELECT tableoid, oid, 0 FROM pg_constraint WHERE conrelid = $1
			UNION ALL SELECT tableoid, oid, 0 FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal
			UNION ALL SELECT tableoid, oid, 0 FROM pg_policy WHERE polrelid = $1
			UNION ALL SELECT tableoid, oid, 0 FROM pg_statistic_ext WHERE stxrelid = $1) parts(classoid, objoid, objsubid),
			pg_identify_object(classoid, objoid, objsubid) o)`

// trappings asks in one query, since readers are waiting.
func (j Job) trappings(ctx context.Context, db pg.DB) ([]string, error) {
	var queries []string
	for i, query := range trappings {
		queries = append(queries, fmt.Sprintf("SELECT %d, * FROM (%s) q", i, query))
	}
	return pg.Values[string](ctx, db, scope+" SELECT statement FROM ("+strings.Join(queries, " UNION ALL ")+") q(turn, statement) ORDER BY turn",
		j.Partition, j.names().bare("_copy"))
}
