package template

import (
	"slices"
	"time"
)

// ExplainMissing sets the message of a template that reads a key which the mapping lacks.
func (d *Dict) ExplainMissing(message func(key string) string) { d.missing = message }

// RunDate makes a date that behaves as the run's own do, in the location of t.
func RunDate(t time.Time) Value {
	return dateTime{Time: t.Truncate(time.Microsecond), kind: ZonedTime, pendulum: true}
}

// DatesIn tells which parts of a value are dates, by their positions among its scalars.
func DatesIn(v Value) (positions []int) {
	mapScalars(v, func(position int, scalar Value) Value {
		if _, _, isDate := AsTime(scalar); isDate {
			positions = append(positions, position)
		}
		return scalar
	})
	return positions
}

// WithDates gives back to a value the dates that JSON has made text, at the positions that [DatesIn] gave.
// A time that has the offset of zone is put in that zone.
func WithDates(v Value, positions []int, zone *time.Location) Value {
	return mapScalars(v, func(position int, scalar Value) Value {
		text, isText := scalar.(string)
		_, wasDate := slices.BinarySearch(positions, position)
		if !isText || !wasDate {
			return scalar
		}
		if t, err := time.ParseInLocation(time.RFC3339, text, zone); err == nil {
			return RunDate(t)
		}
		if t, err := time.Parse("2006-01-02T15:04:05", text); err == nil {
			return dateTime{Time: t, kind: NaiveTime}
		}
		if t, err := time.Parse(time.DateOnly, text); err == nil {
			return dateTime{Time: t, kind: Date}
		}
		return scalar
	})
}

// mapScalars copies a value, with what change makes of each scalar. They are counted in the order of its JSON.
func mapScalars(v Value, change func(position int, scalar Value) Value) Value {
	position := -1
	var walk func(Value) (Value, bool)
	walk = func(v Value) (Value, bool) {
		switch v := v.(type) {
		case Table:
			return walk(v.dict())
		case *List:
			items, _ := rewrite(v.items, walk)
			return NewList(items...), true
		case *Dict:
			values, _ := rewrite(v.values, walk)
			return v.withValues(values), true
		default:
			position++
			return change(position, v), true
		}
	}
	v, _ = walk(v)
	return v
}
