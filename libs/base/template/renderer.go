package template

import (
	"slices"
	"time"
)

const (
	megabyte = 1_000_000
	// maxSize bounds the output, and each value on the way to it.
	maxSize = 16 * megabyte
	// maxAllocation limits the total size of the values that one rendering makes. An item uses about twice the memory
	// that it is charged, so this fits a service of 512 MiB even if all are kept.
	maxAllocation = 128 * megabyte
	// itemSize is what an item of a list counts towards maxSize.
	itemSize      = 8
	maxTime       = time.Second
	maxValueDepth = 1000
	maxCallDepth  = 100

	// Work is counted in steps, and the clock is read only after many, so a short template never reads it.
	stepsPerCheck = 2048
	bytesPerStep  = 16
	exactSteps    = 32
)

// A renderer is the state of one rendering.
type renderer struct {
	context *Context
	source  string
	// at is the offset in source of what is being evaluated, for errors.
	at int
	// inside names the workflow's macro that is running. Its body has another source,
	// so errors point to site, where it was called.
	inside string
	site   int

	top   frame
	scope *frame
	out   output
	// structured is set when the output keeps the author's text apart from values.
	structured bool
	// forHTML is set when the output is HTML, in which `| safe` pastes and nothing is escaped twice.
	forHTML bool
	// forURL is set when the output may be an address, in which nothing is percent-encoded twice.
	forURL bool
	// origins has, for a path or an address, the origin of what each statement prints.
	origins map[statement]Origin

	// copies maps each *List or *Dict that the template has changed to the private
	// copy that took the change, so that the Context's values are never written to.
	copies map[Value]Value
	// fetched remembers the variables and connections that were looked up.
	fetched map[string]Value

	unlimited                  bool
	steps, allocated, exported int
	depth, calls               int
	deadline                   time.Time
}

var emptyContext Context

func newRenderer(c *Context, source string) *renderer {
	if c == nil {
		c = &emptyContext
	}
	r := &renderer{context: c, source: source}
	r.scope = &r.top
	return r
}

// catch, when deferred, turns a failure into an error with a place.
func (r *renderer) catch(err *error) {
	thrown := recover()
	if thrown == nil {
		return
	}
	fault := recovered(thrown)
	if fault.Line == 0 && r.source != "" {
		fault.locate(r.source, r.offset(r.at))
		if r.inside != "" {
			fault.Message = "in the macro " + r.inside + ": " + fault.Message
		}
	}
	*err = fault
}

// offset returns where in the rendered template's own source a node's offset leads.
func (r *renderer) offset(at int) int {
	if r.inside != "" {
		return r.site
	}
	return at
}

func (r *renderer) tick(steps int) {
	r.steps += steps
	if r.steps >= stepsPerCheck {
		r.checkClock()
	}
}

func (r *renderer) checkClock() {
	r.steps = 0
	switch {
	case r.unlimited:
	case r.deadline.IsZero():
		r.deadline = time.Now().Add(maxTime)
	case time.Now().After(r.deadline):
		panic(failure("the template takes longer than the limit of 1 second"))
	}
}

// untimed runs a look-up without counting it towards the template's time limit.
func (r *renderer) untimed(lookup func() (Value, error)) Value {
	var start time.Time
	if !r.deadline.IsZero() {
		start = time.Now()
	}
	v, err := lookup()
	check(err)
	if !start.IsZero() {
		r.deadline = r.deadline.Add(time.Since(start))
	}
	return v
}

func tooLarge() *Error {
	return failure("the template makes more than the limit of %d MB", maxSize/megabyte)
}

func checkSize(bytes int) {
	if bytes > maxSize {
		panic(tooLarge())
	}
}

// charge counts a value of the given size against the memory limits. Call it before allocating, where possible.
func (r *renderer) charge(bytes int) {
	if r.unlimited {
		return
	}
	checkSize(bytes)
	r.allocated += bytes
	if r.allocated > maxAllocation {
		panic(failure("the template's values add up to more than the limit of %d MB", maxAllocation/megabyte))
	}
	r.tick(1 + bytes/bytesPerStep)
}

func (r *renderer) chargeText(text string) string {
	r.charge(len(text))
	return text
}

// chargeItem accounts for one more item in a buffer.
func (r *renderer) chargeItem(buffer []byte) {
	if !r.unlimited {
		checkSize(len(buffer))
		r.tick(1)
	}
}

// descend enters a nested value. The caller leaves it with r.depth--.
func (r *renderer) descend() {
	r.depth++
	if r.depth > maxValueDepth {
		panic(failure("a value contains itself, or is nested more than %d deep", maxValueDepth))
	}
}

// resolve returns the plain value behind the result of an expression or an item of a container. It fetches a Lazy,
// and raises the error of a Failure or an undefined.
func (r *renderer) resolve(v Value) Value {
	switch held := v.(type) {
	case *List, *Dict:
		if r.copies != nil {
			if private, ok := r.copies[v]; ok {
				return private
			}
		}
		if held == (*Dict)(nil) {
			return NewDict()
		}
	case Lazy:
		return r.resolve(r.untimed(held))
	case Failure:
		check(held.Err)
	case *undefined:
		r.at = held.at
		panic(&Error{Kind: Undefined, Message: held.message()})
	case *fragment:
		return string(held.text)
	case markup:
		return string(held)
	case omitted:
		return ""
	}
	return v
}

// writable returns the private copy of a resolved list or mapping, made at the first change.
func writable[T *List | *Dict](r *renderer, shared T) T {
	if private, ok := r.copies[shared]; ok {
		return private.(T)
	}
	var private Value
	switch v := Value(shared).(type) {
	case *List:
		r.charge(len(v.items) * itemSize)
		private = NewList(slices.Clone(v.items)...)
	case *Dict:
		r.charge(v.Len() * itemSize)
		private = v.withValues(v.values)
	}
	if r.copies == nil {
		r.copies = map[Value]Value{}
	}
	r.copies[shared] = private
	r.copies[private] = private
	return private.(T)
}

// A frame holds the names that one block has set.
type frame struct {
	parent   *frame
	bindings []binding
}

type binding struct {
	name  string
	value Value
}

func (f *frame) set(name string, v Value) {
	for i := range f.bindings {
		if f.bindings[i].name == name {
			f.bindings[i].value = v
			return
		}
	}
	f.bindings = append(f.bindings, binding{name, v})
}

func (r *renderer) local(name string) (Value, bool) {
	for f := r.scope; f != nil; f = f.parent {
		r.tick(len(f.bindings))
		for i := range f.bindings {
			if f.bindings[i].name == name {
				return f.bindings[i].value, true
			}
		}
	}
	return nil, false
}
