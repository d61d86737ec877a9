package record

// An EventField is one part of the events of a type, such as data.table.
type EventField struct {
	Type string
	// Path has the keys that lead to it, with a NUL between them.
	Path string
}

// An EventFilter rules out, for a trigger or a waiting task, every event whose field has a text, an integer or null that is not
// among some values. It is only kept in memory.
type EventFilter struct {
	EventField
	// Values are strings and int64s.
	Values []any
}
