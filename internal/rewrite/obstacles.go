package rewrite

import (
	"context"

	"github.com/georefresh/georefresh/internal/pg"
)

// obstacles is a query of the reasons to leave the partition $1 alone.
const obstacles = `
	WITH p AS (
		SELECT c.*, i.inhparent, parent.relowner AS parent_owner
		FROM pg_class c JOIN pg_inherits i ON i.inhrelid = c.oid JOIN pg_class parent ON parent.oid = i.inhparent WHERE c.oid = $1),
	own(class, id) AS (
		SELECT 'pg_class'::regclass::oid, indexrelid FROM pg_index WHERE indrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_trigger WHERE tgrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_policy WHERE polrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_statistic_ext WHERE stxrelid = $1
		UNION ALL SELECT tableoid, oid FROM pg_publication_rel WHERE prrelid = $1)

	SELECT 'it is partitioned itself, or a foreign table' FROM p WHERE relkind <> 'r'
	UNION ALL
	SELECT format('the role %I does not own it and its parent; make it a member of %s', current_user, owner::regrole)
	FROM p, unnest(ARRAY[relowner, parent_owner]) owner WHERE NOT pg_has_role(owner, 'USAGE')
	UNION ALL
	SELECT format('the role %s may not create tables in the schema %s; grant it CREATE there', who::regrole, place::regnamespace)
	FROM p, LATERAL (VALUES (quote_ident(current_user)::regrole::oid, 'georefresh'::regnamespace::oid),
		(quote_ident(current_user)::regrole, relnamespace), (relowner, relnamespace)) needs(who, place)
	WHERE NOT has_schema_privilege(who, place, 'CREATE') AND current_setting('is_superuser') = 'off'
	UNION ALL
	SELECT format('it is in the publication %I, which the role %I does not own', pubname, current_user)
	FROM pg_publication_rel JOIN pg_publication b ON b.oid = prpubid WHERE prrelid = $1 AND NOT pg_has_role(pubowner, 'USAGE')
	UNION ALL
	SELECT format('the publication %I would send the copy to subscribers that have no such table; have it list its tables', pubname)
	FROM pg_publication b
	WHERE puballtables OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnpubid = b.oid AND pnnspid = 'georefresh'::regnamespace)
	UNION ALL
	SELECT format('the foreign key %I of %s would be checked anew while readers wait', conname, conrelid::regclass)
	FROM pg_constraint WHERE contype = 'f' AND $1 IN (conrelid, confrelid)
	UNION ALL
	SELECT pg_describe_object(classid, objid, objsubid) || ' depends on it' FROM p, pg_depend
	WHERE deptype <> 'i' AND (classid, objid) NOT IN (TABLE own)
		AND (refclassid, refobjid) IN (('pg_class'::regclass, p.oid), ('pg_type'::regclass, p.reltype))
	UNION ALL
	SELECT format('the default partition %s would be scanned while readers wait', partdefid::regclass)
	FROM p JOIN pg_partitioned_table ON partrelid = inhparent
	WHERE EXISTS (SELECT FROM pg_partition_tree(nullif(partdefid, 0)) WHERE pg_relation_size(relid) > 1 << 20)
	UNION ALL
	SELECT format('it lacks its part of the index %s, which would be built while readers wait', whole.indexrelid::regclass)
	FROM p JOIN pg_index whole ON whole.indrelid = inhparent
	WHERE NOT EXISTS (
		SELECT FROM pg_inherits h JOIN pg_index part ON part.indexrelid = h.inhrelid
		WHERE h.inhparent = whole.indexrelid AND part.indrelid = $1 AND part.indisvalid)
	LIMIT 1`

// check returns an [*ObstacleError] if a copy could not take the partition's place, or not in a moment.
func (j Job) check(ctx context.Context, db pg.DB) error {
	reasons, err := pg.Values[string](ctx, db, obstacles, j.Partition)
	if err != nil || len(reasons) == 0 {
		return err
	}
	return &ObstacleError{reasons[0]}
}
