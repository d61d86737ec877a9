package database

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// lockThreshold is how many rows of a table a transaction changes before it locks all of it.
const lockThreshold = 1000

// locks are those on one table.
type locks struct {
	// holder has run LOCK TABLE, that many times.
	holder *Session
	held   int
	// writers counts the changes of open transactions, and rows says which of them has changed each row.
	writers map[*Session]int
	rows    map[int64]*Session
	// escalated has passed the threshold.
	escalated *Session
}

func (l *locks) hasOtherWriter(s *Session) bool { return len(l.writers) > min(l.writers[s], 1) }

func (s *Session) isNot(other *Session) bool { return other != nil && other != s }

// own refuses a table on which another session has any lock.
func (s *Session) own(t *table) {
	if s.isNot(t.holder) || t.hasOtherWriter(s) {
		refuse(-110, "Unable to acquire exclusive table-level lock for table '%s'", t.tableName)
	}
}

// A change is an entry in a transaction's journal.
type change struct {
	table *table
	row   int64
	// old has the values of columns, unless the row was inserted.
	columns []*column
	old     []driver.Value
}

// watch has SQLite report each change to a table's rows, by the table's present name and columns.
func (d *Database) watch(t *table) {
	d.unwatch(t)
	key := literal(t.key())
	old := "OLD.id, " + joined(t.columns, func(c *column) string { return "OLD." + c.id })
	for event, args := range map[string]string{"INSERT": "NEW.id", "UPDATE": old, "DELETE": old} {
		d.must(fmt.Sprintf("CREATE TRIGGER %s_%s AFTER %[2]s ON %[1]s BEGIN SELECT journal(%[3]s, %[4]s); END", t.id, event, key, args))
	}
}

func (d *Database) unwatch(t *table) {
	d.must(fmt.Sprintf("DROP TRIGGER IF EXISTS %[1]s_INSERT; DROP TRIGGER IF EXISTS %[1]s_UPDATE; DROP TRIGGER IF EXISTS %[1]s_DELETE", t.id))
}

// journal locks a changed row, and notes how to undo the change.
func (d *Database) journal(args []driver.Value) any {
	s := d.session
	if s == nil { // a rollback is running
		return nil
	}
	t, row := d.tables[asText(args[0])], args[1].(int64)
	if s.isNot(t.holder) || s.isNot(t.escalated) || s.isNot(t.rows[row]) {
		refuse(-110, "Unable to acquire lock for table '%s' for RowID value: %d", t.tableName, row)
	}
	if len(args) == 2 && !slices.ContainsFunc(t.columns, func(c *column) bool { return c.identity }) {
		s.lastIdentity = row
	}
	if !s.inTransaction {
		return nil
	}
	s.changes = append(s.changes, change{t, row, t.columns, slices.Clone(args[2:])})
	if t.writers == nil {
		t.writers = map[*Session]int{}
		t.rows = map[int64]*Session{}
	}
	t.writers[s]++
	if t.writers[s] > lockThreshold && !t.hasOtherWriter(s) {
		t.escalated = s
	} else {
		t.rows[row] = s
	}
	return nil
}

// undo takes back the changes after the first few. It does not take back DDL.
func (s *Session) undo(keep int) {
	d := s.db
	if len(s.changes) <= keep {
		return
	}
	d.session = nil
	d.must("PRAGMA foreign_keys = OFF")
	defer d.must("PRAGMA foreign_keys = ON")
	for end := len(s.changes); end > keep; end-- {
		c := s.changes[end-1]
		if c.table.dropped {
			continue
		} else if len(c.old) > 0 {
			c.restore(d)
			continue
		}
		first := c.row // inserted rows come in runs
		for ; end-1 > keep && s.changes[end-2].isInsert(c.table, first-1); end-- {
			first--
		}
		d.must("DELETE FROM "+c.table.id+" WHERE id BETWEEN ? AND ?", first, c.row)
	}
	s.changes = s.changes[:keep]
}

func (c change) isInsert(t *table, row int64) bool {
	return c.table == t && c.row == row && len(c.old) == 0
}

func (c change) restore(d *Database) {
	names, values := "id", []any{c.row}
	for i, column := range c.columns {
		if slices.Contains(c.table.columns, column) {
			names = names + ", " + column.id
			values = append(values, c.old[i])
		}
	}
	d.must("INSERT OR REPLACE INTO "+c.table.id+" ("+names+") VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...)
}

// end commits what has not been undone.
func (s *Session) end() {
	for _, t := range s.db.tables {
		if t.writers[s] == 0 {
			continue
		}
		delete(t.writers, s)
		maps.DeleteFunc(t.rows, func(_ int64, owner *Session) bool { return owner == s })
		if t.escalated == s {
			t.escalated = nil
		}
	}
	s.inTransaction = false
	s.changes = nil
	s.savepoints = nil
	s.db.release()
}

func (d *Database) release() {
	close(d.released)
	d.released = make(chan struct{})
}
