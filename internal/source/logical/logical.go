// Package logical captures a table's changes from its server's write-ahead log,
// through a publication and a replication slot.
//
// A slot gives whole transactions, in commit order and to one reader at a time,
// while a refresh wants pages that it can ask for again. So the keys go from the
// slot into a [spool.Spool] first. The slot is confirmed as far as they are
// durable there, and the checkpoint is a place in the spool.
//
// The pipelines that read one table share its publication. Each has its own slot.
package logical

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/spool"
	"github.com/georefresh/georefresh/internal/source/table"
)

// Prefix begins the name of each publication and slot.
const Prefix = "georefresh_"

// Capture is a [source.Capture].
type Capture struct {
	*table.Table
	env   source.Env
	spool *spool.Spool
	// Neither name needs quoting.
	publication, slot string
	// pulled is set once this step has brought the spool up to date.
	pulled bool
	// peeked has the keys that the spool lacks, for as long as Peek runs.
	peeked *keyFile
}

var awkward = regexp.MustCompile(`[^a-z0-9]+`)

// New returns a pipeline's capture of a table.
func New(env source.Env, t *table.Table) *Capture {
	// The publication's name follows from the configuration alone, so that a DBA
	// can make it before the first run. A slot's must be unique on its whole server.
	hint := awkward.ReplaceAllString(strings.ToLower(t.Layout.Source.Name), "_")
	ofTable, ofKey := sha256.Sum256([]byte(t.Name())), sha256.Sum256([]byte(t.Key().Columns("")))
	publication := fmt.Sprintf("%s%.20s_%x", Prefix, hint, ofTable[:4])
	slot := fmt.Sprintf("%s_%x%s", publication, ofKey[:3], env.UID)
	return &Capture{Table: t, env: env, spool: spool.New(env, slot, t), publication: publication, slot: slot}
}

// publicationOf returns the name of the publication that a slot reads.
func publicationOf(slot string) string { return slot[:strings.LastIndexByte(slot, '_')] }

// Footprint implements [source.Capture].
func (c *Capture) Footprint() string { return c.slot }

// Rereads implements [source.Capture].
func (c *Capture) Rereads() bool { return false }

// checkpoint is how far the target has come.
type checkpoint struct {
	spool.Cursor
	// Epoch is the position's, which changes when the spool has missed something.
	Epoch string      `json:"epoch"`
	State table.State `json:"state"`
	// Members has for each part the entry in the publication that covers it.
	Members map[uint32]uint32 `json:"members"`
}

func decode(at source.Checkpoint) (p checkpoint, err error) {
	err = json.Unmarshal(at, &p)
	return p, err
}
