package database

import (
	"slices"
	"strings"
)

const informationSchema = "INFORMATION_SCHEMA"

// informationTables has each table's columns. One that ends in # is a number.
var informationTables = map[string]string{
	"SCHEMATA": "SCHEMA_NAME",
	"TABLES":   "TABLE_SCHEMA TABLE_NAME TABLE_TYPE DESCRIPTION",
	"VIEWS":    "TABLE_SCHEMA TABLE_NAME VIEW_DEFINITION",
	"COLUMNS": `TABLE_SCHEMA TABLE_NAME COLUMN_NAME ORDINAL_POSITION# DATA_TYPE IS_NULLABLE IS_IDENTITY AUTO_INCREMENT PRIMARY_KEY
		COLUMN_DEFAULT CHARACTER_MAXIMUM_LENGTH# NUMERIC_PRECISION# NUMERIC_SCALE# DESCRIPTION`,
	"INDEXES":           "TABLE_SCHEMA TABLE_NAME INDEX_NAME COLUMN_NAME ORDINAL_POSITION# NON_UNIQUE# PRIMARY_KEY#",
	"TABLE_CONSTRAINTS": "TABLE_SCHEMA TABLE_NAME CONSTRAINT_NAME CONSTRAINT_TYPE",
	"KEY_COLUMN_USAGE":  "TABLE_SCHEMA TABLE_NAME CONSTRAINT_NAME CONSTRAINT_TYPE COLUMN_NAME ORDINAL_POSITION#",

	"REFERENTIAL_CONSTRAINTS": "CONSTRAINT_SCHEMA CONSTRAINT_TABLE_NAME UNIQUE_CONSTRAINT_SCHEMA UNIQUE_CONSTRAINT_TABLE DELETE_RULE",
}

func (d *Database) createInformationSchema() {
	for name, columns := range informationTables {
		t := &table{tableName: tableName{informationSchema, name}, id: d.newID("t")}
		for field := range strings.FieldsSeq(columns) {
			c := &column{id: d.newID("c"), sqlType: textType}
			var isNumber bool
			c.name, isNumber = strings.CutSuffix(field, "#")
			if isNumber {
				c.sqlType = integerType
			}
			c.folds, t.columns = true, append(t.columns, c)
		}
		d.must("CREATE TABLE " + t.id + " (" + ids(t.columns) + ")")
		d.tables[t.key()] = t
	}
}

// describe brings INFORMATION_SCHEMA up to date.
func (d *Database) describe() {
	if d.described == d.version {
		return
	}
	d.described = d.version
	id := func(name string) string { return d.lookUp(tableName{informationSchema, name}).id }
	for name := range informationTables {
		d.must("DELETE FROM " + id(name))
	}
	add := func(name string, values ...any) {
		d.must("INSERT INTO "+id(name)+" VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...)
	}
	schema := ""
	for _, t := range d.sorted() {
		if t.schema == informationSchema {
			continue
		} else if !strings.EqualFold(t.schema, schema) {
			schema = t.schema
			add("SCHEMATA", schema)
		}
		t.describe(func(name string, values ...any) { add(name, append([]any{t.schema, t.name}, values...)...) })
	}
}

func (t *table) describe(add func(name string, values ...any)) {
	yesNo := map[bool]string{true: "YES", false: "NO"}
	when := func(holds bool, value any) any { return map[bool]any{true: value}[holds] }
	add("TABLES", map[bool]string{true: "BASE TABLE", false: "VIEW"}[t.view == ""], when(t.description != "", t.description))
	if t.view != "" {
		add("VIEWS", t.view)
	}
	for i, c := range t.columns {
		primary := slices.ContainsFunc(t.indexes, func(x *index) bool { return x.primary && slices.Contains(x.columns, c) })
		isNumber := c.class() >= whole && c.class() <= double
		add("COLUMNS", c.name, int64(i+1), strings.ToLower(c.code.String()), yesNo[!c.notNull], yesNo[c.identity], yesNo[c.identity || c.serial],
			yesNo[primary], when(c.initial != "", c.initial), when(c.class() <= binary, int64(c.precision)),
			when(isNumber, int64(c.precision)), when(isNumber, int64(c.scale)), when(c.description != "", c.description))
	}
	for _, x := range t.indexes {
		kind := map[bool]string{true: "PRIMARY KEY", false: "UNIQUE"}[x.primary]
		if x.unique {
			add("TABLE_CONSTRAINTS", x.name, kind)
		}
		for i, c := range x.columns {
			add("INDEXES", x.name, c.name, int64(i+1), !x.unique, x.primary)
			if x.unique {
				add("KEY_COLUMN_USAGE", x.name, kind, c.name, int64(i+1))
			}
		}
	}
	for _, r := range t.references {
		add("REFERENTIAL_CONSTRAINTS", r.parent.schema, r.parent.name, r.onDelete)
	}
}
