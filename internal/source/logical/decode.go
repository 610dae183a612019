package logical

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/georefresh/georefresh/internal/source"
)

// decoder turns the server's messages into portions of changed keys.
type decoder struct {
	key      []string         // the columns' names
	parts    map[uint32]bool  // the tables that count
	restored *source.GapError // what to say of a log that is not the one that was read before

	relations map[uint32]relation
	// reached is past every commit that has been decoded, and before all others.
	reached pglogrepl.LSN
	// replayed is the last commit that is spooled already, until the server has sent it again.
	replayed commit
	open     *transaction
	taken    portion
}

// relation is a table as it was when a change was made.
type relation struct {
	name string
	// key has the place of each key column in a row, or is nil if one was not sent.
	key []int
	// identifies is set where the key was within the replica identity.
	identifies bool
}

// decode takes one message of the replication protocol.
func (d *decoder) decode(data []byte) error {
	if len(data) == 0 {
		return errors.New("the server has sent an empty message")
	}
	switch data[0] {
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		alive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err == nil && d.open == nil {
			d.reach(alive.ServerWALEnd)
		}
		return err
	case pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		message, err := pglogrepl.Parse(record.WALData)
		if err != nil {
			return err
		}
		d.apply(message)
	}
	return nil
}

// apply takes one message of pgoutput. A TRUNCATE needs nothing, since the table's state shows it.
func (d *decoder) apply(message pglogrepl.Message) {
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		d.relations[m.RelationID] = d.describe(m)
	case *pglogrepl.BeginMessage:
		d.reach(m.FinalLSN)
		d.open = &transaction{commit: commit{LSN: m.FinalLSN, At: m.CommitTime}, xid: m.Xid}
		d.open.spooled = m.FinalLSN < d.replayed.LSN || m.FinalLSN == d.replayed.LSN && m.CommitTime.Equal(d.replayed.At)
		if d.open.spooled && m.FinalLSN == d.replayed.LSN {
			d.replayed = commit{}
		}
	case *pglogrepl.InsertMessage:
		d.change(m.RelationID, nil, m.Tuple, false)
	case *pglogrepl.UpdateMessage:
		d.change(m.RelationID, m.OldTuple, m.NewTuple, true)
	case *pglogrepl.DeleteMessage:
		d.change(m.RelationID, m.OldTuple, nil, true)
	case *pglogrepl.CommitMessage:
		if d.open.ended = true; len(d.open.keys) > 0 || d.open.continued {
			d.taken.transactions = append(d.taken.transactions, *d.open)
		}
		d.open = nil
		d.reach(m.TransactionEndLSN)
	}
}

func (d *decoder) reach(lsn pglogrepl.LSN) {
	if d.reached = max(d.reached, lsn); d.replayed.LSN != 0 && d.reached > d.replayed.LSN {
		d.taken.gap, d.replayed = d.restored, commit{}
	}
}

func (d *decoder) describe(m *pglogrepl.RelationMessage) relation {
	r := relation{name: m.Namespace + "." + m.RelationName, identifies: true}
	for _, name := range d.key {
		at := slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == name })
		if at < 0 {
			return relation{name: r.name}
		}
		const inIdentity = 1
		r.key, r.identifies = append(r.key, at), r.identifies && m.Columns[at].Flags&inIdentity != 0
	}
	return r
}

// change notes a row's keys. The log has its old one only where that has changed, or is stored out of line.
func (d *decoder) change(table uint32, before, after *pglogrepl.TupleData, existed bool) {
	if d.open.spooled || !d.parts[table] {
		return
	}
	r := d.relations[table]
	if r.key == nil {
		d.miss(r, "a key column had another name")
		return
	} else if existed && !r.identifies {
		d.miss(r, "its key was not within its replica identity")
		return
	}
	var old key
	for _, row := range []*pglogrepl.TupleData{before, after} {
		if row == nil {
			continue
		}
		k, whole := r.keyOf(row, old)
		if !whole {
			d.miss(r, "the log left out a long key")
			return
		}
		if !k.equals(old) {
			d.open.keys = append(d.open.keys, k)
			d.taken.count(k)
		}
		old = k
	}
}

func (d *decoder) miss(r relation, while string) {
	if d.taken.gap == nil {
		d.taken.gap = &source.GapError{Routine: true, Cause: fmt.Sprintf("%s was written while %s", r.name, while)}
	}
}

// keyOf picks the key from a row. A long value that an update has left alone is only in the old key.
func (r relation) keyOf(row *pglogrepl.TupleData, old key) (k key, whole bool) {
	k = make(key, len(r.key))
	for i, at := range r.key {
		switch column := row.Columns[at]; {
		case column.DataType == pglogrepl.TupleDataTypeText:
			k[i] = new(string(column.Data))
		case column.DataType == pglogrepl.TupleDataTypeNull:
		case old == nil:
			return nil, false
		default:
			k[i] = old[i]
		}
	}
	return k, true
}

// take returns what has been decoded since it was last called.
func (d *decoder) take() portion {
	taken := d.taken
	taken.reached, d.taken = d.reached, portion{}
	if d.open != nil && len(d.open.keys) > 0 {
		taken.transactions = append(taken.transactions, *d.open)
		d.open.keys, d.open.continued = nil, true
	}
	return taken
}
