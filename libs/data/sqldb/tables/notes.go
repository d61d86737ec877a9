package tables

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Notes are what loads remember of one table from run to run, such as the files that it has taken. They are
// rows of the ledger that belong to no run. So they are committed with the table's rows, and its lock guards them.
type Notes struct {
	table *Table
	// head holds the table's generation: a random text that is part of the key of every note.
	head *Entry
	// stored has the keys that the ledger is known to hold.
	stored map[string]bool
}

// Notes returns those of the table. One that does not exist has none, whatever was noted of a table of its name.
func (t *Table) Notes(ctx context.Context) (*Notes, error) {
	name := t.syntax.NameKey(t.name.Table)
	head, err := Claim(ctx, t.db, t.name.Schema, record.TaskID{Task: "notes of " + digest(name)})
	if err != nil {
		return nil, err
	}
	notes := &Notes{table: t, head: head, stored: map[string]bool{}}
	if head.Earlier == "" || !t.Exists() {
		return notes, notes.Forget(ctx)
	}
	return notes, nil
}

// digest makes a short key of any text. It is stored in ledgers, so it must never change.
func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:40] }

// Forget starts a new generation, with no notes.
func (n *Notes) Forget(ctx context.Context) error {
	clear(n.stored)
	return n.head.Record(ctx, rand.Text())
}

func (n *Notes) ledgerKey(key string) string { return "note " + digest(n.head.Earlier+" "+key) }

// Read returns the notes that there are under some keys.
func (n *Notes) Read(ctx context.Context, keys []string) (map[string]string, error) {
	const keysPerQuery = 500
	syntax := n.table.syntax
	notes := map[string]string{}
	for some := range slices.Chunk(keys, keysPerQuery) {
		wanted := map[string]string{}
		constants := make([]string, len(some))
		for i, key := range some {
			wanted[n.ledgerKey(key)] = key
			constants[i] = syntax.String(n.ledgerKey(key))
		}
		query := fmt.Sprintf("SELECT task, %s FROM %s WHERE run = %s AND task IN (%s)",
			syntax.Quote("output"), syntax.Table(n.head.ledger), n.head.run, strings.Join(constants, ", "))
		found, err := n.table.db.LookUp(ctx, sqltext.Own(query))
		if err != nil {
			return nil, n.head.explain("read", err)
		}
		for _, row := range found {
			notes[wanted[row[0]]] = row[1]
			n.stored[wanted[row[0]]] = true
		}
	}
	return notes, nil
}

// Write sets a note, whose key must have been given to Read.
func (n *Notes) Write(ctx context.Context, key, note string) error {
	entry := newEntry(n.table.db, n.head.ledger.Schema, record.TaskID{Task: n.ledgerKey(key)})
	exists := n.stored[key]
	n.stored[key] = true
	return entry.store(ctx, note, exists)
}
