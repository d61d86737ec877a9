package database

import (
	"context"
	"slices"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

func (t *translator) drop(view bool) (action func()) {
	optional := t.accept("IF", "EXISTS")
	name := t.tableName()
	cascade := !t.accept("RESTRICT") && t.accept("CASCADE")
	return func() {
		if optional && t.db.tables[name.key()] == nil {
			return
		}
		dropped := t.db.lookUp(name)
		if view != (dropped.view != "") || dropped.schema == informationSchema {
			refuse(-30, "'%s' is not a %s", name, map[bool]string{true: "view", false: "table"}[view])
		}
		t.session.own(dropped)
		var views []*table
		for _, other := range t.db.sorted() {
			if other != dropped && slices.ContainsFunc(other.references, func(r reference) bool { return r.parent == dropped }) {
				refuse(-320, "'%s' has a foreign key to '%s'", other.tableName, name)
			} else if slices.Contains(other.reads, dropped) {
				views = append(views, other)
			}
		}
		if views != nil && !cascade {
			refuse(-321, "The view '%s' reads '%s'", views[0].tableName, name)
		}
		for _, each := range append(views, dropped) {
			t.db.remove(each)
		}
	}
}

func (d *Database) remove(t *table) {
	if t.view == "" {
		d.unwatch(t)
		d.must("DROP TABLE " + t.id)
	}
	t.dropped = true
	delete(d.tables, t.key())
	d.release()
}

func (t *translator) dropIndex() (action func()) {
	optional := t.accept("IF", "EXISTS")
	name := t.name()
	owners := t.db.sorted()
	if t.accept("ON") {
		t.accept("TABLE")
		owners = []*table{t.db.baseTable(t.tableName())}
	}
	return func() {
		for _, table := range owners {
			if i := table.findIndex(name); i >= 0 {
				t.session.own(table)
				t.db.must("DROP INDEX " + table.indexes[i].id)
				table.indexes = slices.Delete(table.indexes, i, i+1)
				return
			}
		}
		if !optional {
			refuse(-333, "Index '%s' not found", name)
		}
	}
}

func (t *translator) alterTable() (action func()) {
	table := t.db.baseTable(t.tableName())
	var change func()
	switch {
	case t.accept("RENAME"):
		name := tableName{table.schema, t.name()}
		change = func() {
			t.db.checkFree(name)
			delete(t.db.tables, table.key())
			table.tableName, t.db.tables[name.key()] = name, table
		}
	case t.accept("ADD"):
		t.accept("COLUMN")
		change = t.addElement(table)
	case t.accept("DROP"):
		t.accept("COLUMN")
		c := table.column(t.name())
		change = func() { t.db.dropColumn(table, c) }
	case t.accept("ALTER"), t.accept("MODIFY"):
		t.accept("COLUMN")
		change = t.alterColumn(table, table.column(t.name()))
	default:
		t.unexpected(-1, "ADD, DROP, ALTER or RENAME")
	}
	return func() {
		t.session.own(table)
		t.db.unwatch(table)
		defer t.db.watch(table)
		change()
	}
}

func (t *translator) addElement(target *table) (change func()) {
	d := &draft{table: &table{tableName: target.tableName, id: target.id, columns: target.columns}}
	t.element(d)
	return func() {
		added := d.columns[len(target.columns):]
		for _, finish := range d.later {
			if finish() != "" {
				refuse(-96, "The simulator takes a foreign key only in CREATE TABLE")
			}
		}
		for _, c := range added {
			if c.notNull && c.initial == "" && t.db.exists("SELECT 1 FROM "+target.id) {
				refuse(-108, "The new column '%s' has no default for the rows that exist", c.name)
			}
			t.db.must("ALTER TABLE " + target.id + " ADD COLUMN " + c.definition())
			target.columns, t.target, t.verb = d.columns, target, "UPDATE"
			if c.notNull {
				t.sql = "UPDATE " + target.id + " SET " + c.id + " = " + t.stored(c, t.initialValue(c), -105)
				t.session.write(context.Background(), t.plan, nil)
			}
		}
		for _, x := range d.indexes {
			t.db.build(target, x)
			target.indexes = append(target.indexes, x)
		}
	}
}

func (d *Database) dropColumn(t *table, c *column) {
	if slices.ContainsFunc(t.indexes, func(x *index) bool { return slices.Contains(x.columns, c) }) {
		refuse(-322, "Column '%s' of '%s' is part of a key or an index", c.name, t.tableName)
	} else if len(t.columns) == 1 {
		refuse(-400, "A table needs a column")
	}
	d.must("ALTER TABLE " + t.id + " DROP COLUMN " + c.id)
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(other *column) bool { return other == c })
}

func (t *translator) alterColumn(table *table, c *column) (change func()) {
	if t.accept("RENAME") {
		name := t.name()
		return func() {
			if i := table.find(name); i >= 0 && table.columns[i] != c {
				refuse(-306, "Table '%s' already has a column '%s'", table.tableName, name)
			}
			c.name = name
		}
	}
	to := t.sqlType(1)
	to.folds = true
	to.verbatim = c.verbatim
	return func() {
		sameStorage := to.class() == c.class() && to.isStream() == c.isStream() && (to.code == wire.PosixTime) == (c.code == wire.PosixTime)
		if !sameStorage && t.db.exists("SELECT 1 FROM "+table.id+" WHERE "+c.id+" IS NOT NULL") || (c.identity || c.serial) && to.class() != whole {
			refuse(-374, "Column '%s' of '%s' cannot become %s", c.name, table.tableName, to.code)
		}
		c.sqlType = to
	}
}
