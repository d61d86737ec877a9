package database

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Version is what the simulator says that it is.
const Version = "2025.3.0.226"

// bareFunctions need no brackets.
var bareFunctions = []string{"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "SYSDATE", "USER", "CURRENT_USER", "$JOB", "$NAMESPACE", "$ZVERSION", "$ZV"}

// A native function is one that SQLite has, once the arguments have the right types.
type native struct {
	name string
	// args has a letter for each: t for text, i for an integer, f for a float. Capitals may be left out.
	args   string
	result sqlType
}

var natives = map[string]native{
	"LENGTH": {"length", "t", integerType}, "LEN": {"length", "t", integerType}, "CHAR_LENGTH": {"length", "t", integerType},
	"SUBSTRING": {"substr", "tiI", textType}, "SUBSTR": {"substr", "tiI", textType},
	"TRIM": {"trim", "t", textType}, "LTRIM": {"ltrim", "t", textType}, "RTRIM": {"rtrim", "t", textType},
	"REPLACE": {"replace", "ttt", textType}, "INSTR": {"instr", "tt", integerType},
	"ASCII": {"unicode", "t", integerType}, "CHAR": {"char", "i", textType}, "SIGN": {"sign", "f", integerType},
	"SQRT": {"sqrt", "f", doubleType}, "POWER": {"pow", "ff", doubleType}, "EXP": {"exp", "f", doubleType}, "LOG": {"ln", "f", doubleType},
}

type arguments struct {
	function string
	list     []expr
}

func (a arguments) want(least, most int) []expr {
	if len(a.list) < least || len(a.list) > most {
		refuse(-380, "%s cannot take %d arguments", a.function, len(a.list))
	}
	return a.list
}

func (t *translator) call() expr {
	name := strings.ToUpper(t.next().text)
	if _, ok := aggregates[name]; ok {
		return t.aggregate(name)
	}
	args := arguments{function: name}
	if t.accept("(") && !t.accept(")") {
		if strings.HasPrefix(name, "DATE") && name != "DATE" && t.peek().kind == wordToken {
			args.list = []expr{{sql: literal(t.next().text)}} // a part, such as day
			t.expect(",")
		}
		args.list = append(args.list, list(&t.cursor, t.value)...)
		t.expect(")")
	}
	for _, arg := range args.list {
		if arg.isStream() && !strings.HasPrefix(name, "SUBSTR") && name != "CHAR_LENGTH" {
			refuse(-37, "%s is not supported for stream fields", name)
		}
	}
	for _, family := range []func(arguments) expr{t.nativeCall, t.generalCall, t.textCall, t.numberCall, t.momentCall} {
		if e := family(args); e.sql != "" {
			return e
		}
	}
	panic(Errorf(-359, "User defined SQL function 'SQLUSER.%s' does not exist", name))
}

func (t *translator) nativeCall(a arguments) expr {
	f, ok := natives[a.function]
	if !ok {
		return expr{}
	}
	args := a.want(len(strings.TrimRight(f.args, "I")), len(f.args))
	for i, arg := range args {
		args[i] = t.as(map[byte]sqlType{'t': textType, 'i': bigintType, 'I': bigintType, 'f': doubleType}[f.args[i]], arg)
	}
	return expr{sql: f.name + "(" + joined(args, sqlOf) + ")", sqlType: f.result}
}

func (t *translator) generalCall(a arguments) expr {
	constant := func(value string) expr { return expr{sql: literal(value), sqlType: textType} }
	switch a.function {
	case "%EXACT":
		return verbatim(a.want(1, 1)[0])
	case "COALESCE", "NVL", "ISNULL":
		args := t.either(a.want(2, 100))
		return expr{sql: "coalesce(" + joined(args, sqlOf) + ")", sqlType: args[0].sqlType}
	case "IFNULL": // which in IRIS gives its third argument, or NULL, for a value
		results := t.either(append(a.want(2, 3)[1:], expr{sql: "NULL"}))
		return expr{sql: fmt.Sprintf("iif(%s IS NULL, %s, %s)", a.list[0].sql, results[0].sql, results[1].sql), sqlType: results[0].sqlType}
	case "NULLIF":
		args := a.want(2, 2)
		return expr{sql: "iif(" + t.compare(args[0], "=", args[1]).sql + ", NULL, " + args[0].sql + ")", sqlType: args[0].sqlType}
	case "GREATEST", "LEAST":
		args := t.alike(a.want(2, 100)...)
		return expr{sql: map[string]string{"GREATEST": "max(", "LEAST": "min("}[a.function] + joined(args, expr.collated) + ")", sqlType: args[0].sqlType}
	case "LAST_IDENTITY":
		return t.apply(bigintType, func([]driver.Value) any { return t.session.lastIdentity })
	case "$JOB":
		return constant(fmt.Sprint(t.session.process))
	case "USER", "CURRENT_USER":
		return constant(t.session.user)
	case "$NAMESPACE":
		return constant("USER")
	case "$ZVERSION", "$ZV":
		return constant("IRIS simulator of Sluice " + Version)
	}
	return expr{}
}

func (t *translator) textCall(a arguments) expr {
	const longest = 1 << 22
	onText := func(least, most int, f func(s []rune, n int, rest []driver.Value) string) expr {
		return t.apply(textType, func(args []driver.Value) any {
			args = append(args, 0, " ")
			return f([]rune(asText(args[0])), int(max(0, min(asInt(args[1]), longest))), args[2:])
		}, a.want(least, most)...)
	}
	switch a.function {
	case "UPPER", "UCASE", "%SQLUPPER":
		return t.upper(a.want(1, 1)[0])
	case "LOWER", "LCASE":
		return onText(1, 1, func(s []rune, _ int, _ []driver.Value) string { return strings.ToLower(string(s)) })
	case "LEFT":
		return onText(2, 2, func(s []rune, n int, _ []driver.Value) string { return string(s[:min(n, len(s))]) })
	case "RIGHT":
		return onText(2, 2, func(s []rune, n int, _ []driver.Value) string { return string(s[max(0, len(s)-n):]) })
	case "REPEAT":
		return onText(2, 2, func(s []rune, n int, _ []driver.Value) string {
			return strings.Repeat(string(s), min(n, longest/max(1, len(s))))
		})
	case "LPAD", "RPAD":
		if len(a.list) == 2 {
			a.list = append(a.list, expr{sql: "' '"})
		}
		return onText(3, 3, func(s []rune, n int, rest []driver.Value) string {
			filler, padding := []rune(asText(rest[0])), []rune(nil)
			for len(filler) > 0 && len(s)+len(padding) < n {
				padding = append(padding, filler[len(padding)%len(filler)])
			}
			s = s[:min(n, len(s))]
			if a.function == "LPAD" {
				return string(padding) + string(s)
			}
			return string(s) + string(padding)
		})
	case "CHARINDEX":
		args := a.want(2, 2)
		return t.nativeCall(arguments{"INSTR", []expr{args[1], args[0]}})
	case "CONCAT", "STRING":
		return t.concatenate(a.want(1, 100)...)
	}
	return expr{}
}

func (t *translator) upper(e expr) expr {
	result := textType
	if e.class() == text {
		result = e.sqlType
	}
	return t.apply(result, func(args []driver.Value) any { return strings.ToUpper(asText(args[0])) }, e)
}

var roundings = map[string]func(decimal.Decimal, int32) decimal.Decimal{
	"ROUND": decimal.Decimal.Round, "TRUNCATE": decimal.Decimal.RoundDown,
	"FLOOR": decimal.Decimal.RoundFloor, "CEILING": decimal.Decimal.RoundCeil, "CEIL": decimal.Decimal.RoundCeil,
	"ABS":       func(n decimal.Decimal, _ int32) decimal.Decimal { return n.Abs() },
	"TO_NUMBER": func(n decimal.Decimal, _ int32) decimal.Decimal { return n },
}

func (t *translator) numberCall(a arguments) expr {
	round := roundings[a.function]
	if a.function == "MOD" {
		return t.calculate(a.want(2, 2)[0], "#", a.list[1])
	} else if round == nil {
		return expr{}
	}
	args := append(a.want(1, 2), number("0"))
	result := args[0].sqlType
	if result.class() != whole && result.class() != double {
		result = numericType
		if _, err := fmt.Sscanf(args[1].sql, "(%d)", &result.scale); err != nil || result.scale < 0 || a.function == "ABS" {
			result.scale = args[0].scale
		}
	}
	return t.apply(result, func(args []driver.Value) any {
		n, _ := asDecimal(args[0])
		converted, _ := result.class().convert(round(n, int32(max(-40, min(asInt(args[1]), 40)))).String())
		return converted
	}, args[:2]...)
}

// aggregates has SQLite's name for each aggregate and window function.
var aggregates = map[string]string{
	"COUNT": "count", "SUM": "sum", "AVG": "avg", "MIN": "min", "MAX": "max", "LIST": "group_concat",
	"ROW_NUMBER": "row_number", "RANK": "rank", "DENSE_RANK": "dense_rank", "NTILE": "ntile",
	"LAG": "lag", "LEAD": "lead", "FIRST_VALUE": "first_value", "LAST_VALUE": "last_value",
}

func (t *translator) aggregate(name string) expr {
	t.expect("(")
	quantifier, args := "", []expr{{sqlType: bigintType}}
	if !t.accept("*", ")") && !t.accept(")") {
		if !t.accept("ALL") && t.accept("DISTINCT") {
			quantifier = "DISTINCT "
		}
		args = list(&t.cursor, t.value)
		t.expect(")")
	}
	over := t.window()
	t.scope.aggregated = t.scope.aggregated || over == ""
	spell := func(function string, result sqlType) expr {
		e := expr{sql: function + "(" + quantifier, sqlType: result, name: map[bool]string{true: "Aggregate_", false: "Window_"}[over == ""]}
		if args[0].sql != "" {
			e.sql += joined(args, expr.collated)
		}
		e.sql += ")" + over
		return e
	}
	switch class := args[0].class(); {
	case name == "COUNT", name == "NTILE":
		return spell(aggregates[name], bigintType)
	case name == "LIST":
		return spell(aggregates[name], textType)
	case name == "SUM" && class == whole:
		return spell("sum", bigintType)
	case name != "SUM" && name != "AVG", class == double:
		if len(args) == 3 { // the default of LAG or LEAD
			args[2] = t.as(args[0].sqlType, args[2])
		}
		return spell(aggregates[name], args[0].sqlType)
	}
	result := numericType
	result.scale = args[0].scale
	sum := spell("exact_sum", result)
	if name == "AVG" {
		sum.sql = t.calculate(sum, "/", spell("count", bigintType)).sql
	}
	return sum
}

func (t *translator) window() string {
	if !t.accept("OVER", "(") {
		return ""
	}
	sql := " OVER ("
	if t.accept("PARTITION", "BY") {
		sql += "PARTITION BY " + joined(list(&t.cursor, t.value), expr.collated)
	}
	sql += t.orderBy(nil)
	var frame strings.Builder
	for t.peek().kind == numberToken || t.peek().is("ROWS", "RANGE", "BETWEEN", "AND", "UNBOUNDED", "PRECEDING", "FOLLOWING", "CURRENT", "ROW") {
		frame.WriteString(" " + t.next().text)
	}
	t.expect(")")
	return sql + frame.String() + ")"
}

func now() time.Time { return time.Now().UTC() }
