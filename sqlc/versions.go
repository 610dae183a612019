package sqlc

import "fmt"

// VersionsOf is the SQL for "the version v is one of this key, in this pipeline". IS TRUE keeps
// the planner from the index by batch, which stale statistics can make look as cheap as the hash's.
func VersionsOf(pipeline, key string) string {
	return fmt.Sprintf("hashtextextended(v.key, v.pipeline_id) = hashtextextended(%[2]s, %[1]s::integer) "+
		"AND (v.pipeline_id = %[1]s::integer AND v.key = %[2]s) IS TRUE", pipeline, key)
}
