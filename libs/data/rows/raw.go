package rows

// A RawReader can give values in its database's own form, which a writer of the same kind takes unparsed.
type RawReader interface {
	Reader
	// UseRawForm switches to the form of that name, before the first row, and reports whether it could. NULL is still nil.
	UseRawForm(form string) bool
}

// A passer is a [Reader] that passes on the rows of another, and neither parses nor changes their values.
type passer interface{ passes() Reader }

func (r *described) passes() Reader { return r.Reader }
func (r *metered) passes() Reader   { return r.Reader }

// Origin returns the first reader, from source down, that does more than pass values on. Whoever
// takes the rows of source may ask that one for a shorter way, such as a raw form.
func Origin(source Reader) Reader {
	if passing, ok := source.(passer); ok {
		return Origin(passing.passes())
	}
	return source
}

// Meter returns the same rows, and now and then reports how many have passed, and how many bytes their values have.
func Meter(source Reader, report func(count, size int64)) Reader {
	return &metered{Reader: source, report: report}
}

type metered struct {
	Reader
	report      func(count, size int64)
	count, size int64
}

func (r *metered) Next() bool {
	const rowsPerReport = 256
	if !r.Reader.Next() {
		return false
	}
	if r.count%rowsPerReport == 0 {
		r.report(r.count, r.size)
	}
	r.count++
	for _, value := range r.Reader.Values() {
		r.size += int64(len(value))
	}
	return true
}
