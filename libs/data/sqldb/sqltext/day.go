package sqltext

import (
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A server casts a zoned time to a date in its session's time zone, where {{ logical_date }} may fall on a
// different day from ds. So such a time is sent as the date that it has in its own zone.

// dayOf returns the day of a zoned time in its own zone, if the token at i is one that is cast to a date.
func (w *writer) dayOf(i int, v template.Value) (_ constant, ok bool) {
	instant, kind, isTime := template.AsTime(v)
	if !isTime || kind != template.ZonedTime || !w.castsToDate(i, i) {
		return constant{}, false
	}
	return constant{kind: date, text: instant.Format(time.DateOnly), instant: instant}, true
}

// quotedDay is dayOf for a string that holds one value and nothing else.
func (w *writer) quotedDay(i int) (_ constant, ok bool) {
	t := w.tokens[i]
	if t.text != "'"+hole+"'" {
		return constant{}, false
	}
	return w.dayOf(i, w.source.Holes[t.firstHole].Value)
}

// castsToDate reports whether the tokens from first to last are all that a cast to a date takes.
func (w *writer) castsToDate(first, last int) bool {
	before := w.at(first - 2)
	opener := w.at(first - 1)
	next := w.at(last + 1)
	after := w.at(last + 2)
	switch {
	case next.is("::", "as", ",") && after.is("date"): // x::date, CAST(x AS date), CONVERT(x, date)
		return next.is("::") || opener.is("(") && before.is("cast", "try_cast", "convert")
	case opener.is(",") && before.is("date"): // CONVERT(date, x)
		return w.at(first-4).is("convert", "try_convert") && next.is(")")
	case opener.is("(") && before.is("date"): // date(x), and SQLite's date(x, '-1 day')
		return next.is(")", ",")
	case opener.is("(") && next.is(")"):
		isCall := before.kind == word && w.tokens[first-1].gap == ""
		return !isCall && w.castsToDate(first-1, last+1)
	}
	return false
}
