package template

// The nodes of a parsed template. Each `at` is an offset in the source, and no node
// changes after parsing.

type expression interface {
	// eval may return a value that is not resolved, such as an undefined.
	eval(r *renderer) Value
}

type (
	constant struct{ value Value }
	variable struct {
		at   int
		name string
	}
	// access is target.name, or target[key] if key is not nil.
	access struct {
		at     int
		target expression
		name   string
		key    expression
	}
	sliceExpression struct {
		at                        int
		target, start, stop, step expression
	}
	listLiteral struct {
		items []expression
		shape *shape
	}
	dictLiteral struct {
		at           int
		keys, values []expression
	}
	unary struct {
		at      int
		op      string
		operand expression
	}
	binary struct {
		at          int
		op          string
		left, right expression
	}
	// comparison is a chain such as a < b <= c, with one more operand than operators.
	comparison struct {
		at       int
		ops      []string
		operands []expression
	}
	conditional struct{ test, then, otherwise expression }
	call        struct {
		at     int
		callee expression
		args   []argument
	}
	filterExpression struct {
		at    int
		name  string
		apply filter
		input expression
		args  []argument
	}
	testExpression struct {
		at    int
		name  string
		test  test
		input expression
		args  []argument
	}
)

// An argument's name is empty if it goes by position, and * or ** if it is spread.
type argument struct {
	name  string
	value expression
}

type statement interface{ run(r *renderer) }

type (
	textStatement struct {
		at   int
		text string
	}
	printStatement struct {
		at    int
		value expression
	}
	ifStatement struct {
		test            expression
		then, otherwise []statement
	}
	forStatement struct {
		at              int
		target          target
		over, only      expression
		recursive       bool
		body, otherwise []statement
	}
	setStatement struct {
		target target
		value  expression
	}
	withStatement struct {
		assignments []setStatement
		body        []statement
	}
	doStatement struct{ value expression }
	// callStatement gives its body to the macro that it calls, as `caller`.
	callStatement struct {
		call   *call
		caller *macroDefinition
	}
)

// block is the text of a set or filter block, as the input of an expression.
type block struct{ body []statement }

// A target is a name, a namespace's attribute, or several targets to unpack into.
type target struct {
	at              int
	name, attribute string
	parts           []target
}

type macroDefinition struct {
	name string
	// A parameter's value is its default, or nil.
	parameters []argument
	body       []statement
	takes      specialNames
	ofWorkflow bool
}

// specialNames records which of the names that change how a macro is called its body mentions.
type specialNames struct{ varargs, kwargs, caller bool }
