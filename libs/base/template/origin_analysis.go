package template

import "slices"

// An originAnalysis is a static taint analysis: it finds which values can end up in a template's output. A value
// that only selects among others, as a condition or a key does, does not count. It ignores order and scope, so it
// may find too many, but never too few.
type originAnalysis struct {
	context *Context
	// printed has the origin of each statement that prints a value.
	printed map[statement]Origin
	// locals has the names that the template sets, each with the greatest origin that it is given.
	locals map[string]Origin
	// read is the greatest origin of anything that the template reads. If it changes a
	// list, a mapping or a namespace, any of its own names may come to hold that.
	read           Origin
	changesInPlace bool
	// walked has the workflow's macros that this pass has been through.
	walked map[string]bool
	// changed tells that the last pass raised an origin, so that another pass is needed.
	changed bool
}

// choosingFilters return a part of their input. Their arguments only select it, and do not reach the output.
var choosingFilters = []string{"select", "reject", "selectattr", "rejectattr", "sort", "unique", "min", "max", "dictsort"}

// changingMethods put their arguments into the list or mapping that they are called on.
var changingMethods = []string{"append", "extend", "insert", "update", "setdefault"}

func newOriginAnalysis(c *Context) *originAnalysis {
	return &originAnalysis{context: c, printed: map[statement]Origin{}, locals: map[string]Origin{}}
}

// solve returns the origin of all that body prints.
func (f *originAnalysis) solve(body []statement) Origin {
	for {
		f.changed = false
		f.walked = map[string]bool{}
		origin := f.statements(body)
		if !f.changed {
			return origin
		}
	}
}

func (f *originAnalysis) bind(name string, origin Origin) {
	if before, known := f.locals[name]; !known || origin > before {
		f.locals[name] = origin
		f.changed = true
	}
}

func (f *originAnalysis) noteChangeInPlace() {
	f.changed = f.changed || !f.changesInPlace
	f.changesInPlace = true
}

func (f *originAnalysis) assign(t target, origin Origin) {
	if t.attribute != "" {
		f.noteChangeInPlace()
	} else if t.parts == nil {
		f.bind(t.name, origin)
	}
	for _, part := range t.parts {
		f.assign(part, origin)
	}
}

func (f *originAnalysis) statements(body []statement) (origin Origin) {
	for _, s := range body {
		origin = max(origin, f.statement(s))
	}
	return origin
}

func (f *originAnalysis) statement(s statement) Origin {
	switch s := s.(type) {
	case *printStatement:
		f.printed[s] = f.of(s.value)
	case *callStatement:
		f.printed[s] = max(f.of(s.call), f.macro(s.caller))
	case *doStatement:
		f.of(s.value)
	case *setStatement:
		f.assign(s.target, f.of(s.value))
	case *macroDefinition:
		f.bind(s.name, f.macro(s))
	case *ifStatement:
		f.of(s.test)
		return max(f.statements(s.then), f.statements(s.otherwise))
	case *withStatement:
		for _, assignment := range s.assignments {
			f.assign(assignment.target, f.of(assignment.value))
		}
		return f.statements(s.body)
	case *forStatement:
		return f.loop(s)
	}
	return f.printed[s]
}

func (f *originAnalysis) loop(s *forStatement) Origin {
	items := f.of(s.over)
	f.of(s.only)
	f.assign(s.target, items)
	f.bind("loop", items)
	printed := max(f.statements(s.body), f.statements(s.otherwise))
	if s.recursive {
		f.bind("loop", printed)
	}
	return printed
}

// macro gives the origin of what a macro adds to its arguments, which each call accounts for.
func (f *originAnalysis) macro(d *macroDefinition) Origin {
	for _, parameter := range d.parameters {
		f.bind(parameter.name, f.of(parameter.value))
	}
	return f.statements(d.body)
}

// workflowMacro analyses a workflow's macro, once in each pass. Its origin is kept among the locals, under a name
// that no variable can have.
func (f *originAnalysis) workflowMacro(name string) Origin {
	key := "macros." + name
	if macro := f.context.Macros[name]; macro != nil && !f.walked[name] {
		f.walked[name] = true
		f.bind(key, f.macro(macro.definition))
	}
	return f.locals[key]
}

func (f *originAnalysis) path(path []string) Origin {
	origin := max(f.context.Provenance.Of(path), f.workflowMacro(path[0]))
	if path[0] == "macros" && len(path) > 1 {
		origin = max(origin, f.workflowMacro(path[1]))
	}
	if local, isLocal := f.locals[path[0]]; isLocal && f.changesInPlace {
		origin = max(origin, local, f.read)
	} else {
		origin = max(origin, local)
	}
	if origin > f.read {
		f.read = origin
		f.changed = true
	}
	return origin
}

func (f *originAnalysis) arguments(args []argument) (origin Origin) {
	for _, arg := range args {
		origin = max(origin, f.of(arg.value))
	}
	return origin
}

func (f *originAnalysis) of(all ...expression) (origin Origin) {
	for _, e := range all {
		origin = max(origin, f.expression(e))
	}
	return origin
}

func (f *originAnalysis) expression(e expression) Origin {
	if path, _, whole := constantPath(e); whole {
		return f.path(path)
	}
	switch e := e.(type) {
	case *access:
		f.of(e.key)
		return f.of(e.target)
	case *sliceExpression:
		f.of(e.start, e.stop, e.step)
		return f.of(e.target)
	case *listLiteral:
		return f.of(e.items...)
	case *dictLiteral:
		return max(f.of(e.keys...), f.of(e.values...))
	case *unary:
		return f.of(e.operand)
	case *binary:
		return f.of(e.left, e.right)
	case *conditional:
		f.of(e.test)
		return f.of(e.then, e.otherwise)
	case *call:
		return f.call(e)
	case *filterExpression:
		return f.filter(e)
	case *block:
		return f.statements(e.body)
	case *comparison:
		f.of(e.operands...)
	case *testExpression:
		f.of(e.input)
		f.arguments(e.args)
	}
	return Trusted
}

func (f *originAnalysis) filter(e *filterExpression) Origin {
	input := f.of(e.input)
	args := f.arguments(e.args)
	switch {
	case e.name == "raw", e.name == "map" && firstText(e.args) == "raw":
		return Trusted
	case slices.Contains(choosingFilters, e.name):
		return input
	default:
		return max(input, args)
	}
}

// firstText is the first argument, if that is constant text.
func firstText(args []argument) string {
	if len(args) == 0 || args[0].name != "" {
		return ""
	}
	text, _ := constantText(args[0].value)
	return text
}

func (f *originAnalysis) call(e *call) Origin {
	args := f.arguments(e.args)
	method, isMethod := e.callee.(*access)
	if !isMethod || method.key != nil {
		return max(f.of(e.callee), args)
	}
	if slices.Contains(changingMethods, method.name) {
		f.noteChangeInPlace()
	}
	owner, _, whole := constantPath(method.target)
	switch {
	case method.name == "xcom_pull":
		return max(f.pulled(e), args)
	case whole && method.name == "get" && firstText(e.args) != "":
		return max(f.path(append(owner, firstText(e.args))), args)
	case whole && owner[0] == "macros":
		return max(f.of(method), args)
	default:
		return max(f.of(method.target), args)
	}
}

func (f *originAnalysis) pulled(e *call) (origin Origin) {
	finder := refFinder{bound: map[string]definedness{}}
	finder.call(e)
	for _, ref := range finder.refs {
		if ref.Path[0] == "tasks" {
			origin = max(origin, f.path(ref.Path))
		}
	}
	return origin
}
