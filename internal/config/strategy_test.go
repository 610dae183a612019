package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/config"
)

func TestWhichStrategyKeysAreAnEdit(t *testing.T) {
	hash := func(target, more string) string {
		return parse(t, head+"    source: {table: t}\n    target: {table: live.t, "+target+"}\n    "+more).Definition().Hash()
	}
	assert.Equal(t, hash("", ""), hash("strategy: merge", "keep_versions: false"))
	assert.Equal(t, hash("history: h", ""), hash("history: h, history_retention: 30d", ""))
	for _, edit := range []string{"strategy: append", "history: h", "expire_after: 5m"} {
		assert.NotEqual(t, hash("time_column: at", ""), hash("time_column: at, "+edit, ""), edit)
	}
}

func TestMistakesInAStrategy(t *testing.T) {
	const files, replace = "files: a.csv", "strategy: replace_partition, replace_by: day"
	for _, c := range []struct{ source, target, more, want string }{
		{files, "strategy: upsert", "", "must be one of merge, append, replace_partition"},
		{files, "strategy: replace_partition", "", "replace_by: is required"},
		{files, "replace_by: day", "", "goes only with `strategy: replace_partition`"},
		{"table: t", replace, "", "needs `source.files`"},
		{files + ", contents: snapshot", replace, "", "a snapshot is the whole layer"},
		{files + ", version: v", replace, "", "the last file to arrive counts"},
		{files, replace, "transform: {snap: 1}", "would split a file's transaction"},
		{files, replace + ", replace_limit: -1", "", "must be from 1"},
		{files, "expire_after: 5m", "", "needs `time_column`"},
		{files, "time_column: at, expire_after: -5m", "", "expire_after"},
		{files, "history_retention: 30d", "", "needs `history`"},
		{files, "history: live.t", "", "name a table of its own"},
	} {
		_, err := config.Parse("x.yml", []byte(head+"    source: {"+c.source+"}\n    target: {table: live.t, "+c.target+"}\n    "+c.more))
		assert.ErrorContains(t, err, c.want, c)
	}
}
