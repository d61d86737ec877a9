package mdx

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/olap"
)

type function struct {
	least, most int
	apply       func(e *evaluator, args []*node) any
}

const many = 1000

var functions map[string]function

// The functions lead back to the table, so it cannot be an initial value.
func init() {
	functions = map[string]function{
		"CROSSJOIN":          {2, many, func(e *evaluator, args []*node) any { return e.asProduct(e.parenthesised(args)) }},
		"TM1SUBSETALL":       {1, 1, func(e *evaluator, args []*node) any { return setOf(e.dimension(args[0]).Elements...) }},
		"TM1SUBSETTOSET":     {2, 3, func(e *evaluator, args []*node) any { return e.subset(e.dimension(args[0]), e.text(args[1])) }},
		"TM1FILTERBYLEVEL":   {2, many, (*evaluator).filterByLevel},
		"TM1FILTERBYPATTERN": {2, 3, (*evaluator).filterByPattern},
		"TM1DRILLDOWNMEMBER": {2, 3, func(e *evaluator, args []*node) any { return e.drillDown(args, true) }},
		"DRILLDOWNMEMBER":    {2, 3, func(e *evaluator, args []*node) any { return e.drillDown(args, false) }},
		"DRILLDOWNLEVEL":     {1, 1, func(e *evaluator, args []*node) any { return e.drillDown([]*node{args[0], args[0]}, false) }},
		"DESCENDANTS":        {1, 3, (*evaluator).descendants},
		"FILTER":             {2, 2, (*evaluator).filter},
		"GENERATE":           {2, 3, (*evaluator).generate},
		"DISTINCT":           {1, 1, func(e *evaluator, args []*node) any { return product{distinct(e.set(args[0]))} }},
		"EXCEPT": {2, 3, func(e *evaluator, args []*node) any {
			return unlessAll(args, keep(e.set(args[0]), e.set(args[1]), false))
		}},
		"INTERSECT": {2, 3, func(e *evaluator, args []*node) any {
			return unlessAll(args, keep(e.set(args[0]), e.set(args[1]), true))
		}},
		"UNION": {2, 3, func(e *evaluator, args []*node) any { return unlessAll(args, flatten(e.concatenate(args[:2]))) }},
		"HEAD":  {1, 2, func(e *evaluator, args []*node) any { return part(e.set(args[0]), 0, e.integerOr(args, 1, 1)) }},
		"TAIL":  {1, 2, (*evaluator).tail},
		"SUBSET": {2, 3, func(e *evaluator, args []*node) any {
			return part(e.set(args[0]), e.integer(args[1]), e.integerOr(args, 2, olap.MaxCells))
		}},
		"ORDER":       {2, 3, (*evaluator).order},
		"TOPCOUNT":    {2, 3, func(e *evaluator, args []*node) any { return e.extremes(args, -1) }},
		"BOTTOMCOUNT": {2, 3, func(e *evaluator, args []*node) any { return e.extremes(args, 1) }},
		"HIERARCHIZE": {1, 1, func(e *evaluator, args []*node) any {
			return hierarchize(e.members(args[0]), func(_, _ member) int { return 0 })
		}},
		"TM1SORT":        {2, 2, sortBy(func(a, b member) int { return strings.Compare(tm1.Fold(a.Name), tm1.Fold(b.Name)) })},
		"TM1SORTBYINDEX": {2, 2, sortBy(func(a, b member) int { return cmp.Compare(a.Index, b.Index) })},
		"STRTOMEMBER":    {1, 1, func(e *evaluator, args []*node) any { return e.asMember(e.parseAndEvaluate(e.text(args[0]))) }},
		"ISLEAF": {1, 1, func(e *evaluator, args []*node) any {
			m := e.asMember(e.evaluate(args[0]))
			return m != nil && m.Level == 0
		}},
		"ISEMPTY": {1, 1, func(e *evaluator, args []*node) any {
			value := e.value(args[0])
			return value == "" || value == 0.0
		}},
		"LCASE": {1, 1, func(e *evaluator, args []*node) any { return strings.ToLower(e.text(args[0])) }},
		"UCASE": {1, 1, func(e *evaluator, args []*node) any { return strings.ToUpper(e.text(args[0])) }},
		"LEFT": {2, 2, func(e *evaluator, args []*node) any {
			text, n := e.cut(args)
			return string(text[:n])
		}},
		"RIGHT": {2, 2, func(e *evaluator, args []*node) any {
			text, n := e.cut(args)
			return string(text[len(text)-n:])
		}},
		"INSTR": {2, 4, (*evaluator).instr},
		"IIF":   {3, 3, (*evaluator).iif},
	}
}

func (e *evaluator) call(n *node) any {
	f, known := functions[n.text]
	if !known || len(n.args) < f.least || len(n.args) > f.most {
		failNear(n.text)
	}
	return f.apply(e, n.args)
}

// flag returns the keyword at an index, or the first of those allowed if it is left out.
func flag(args []*node, i int, allowed ...string) string {
	if i >= len(args) {
		return allowed[0]
	} else if !args[i].is(allowed...) {
		failNear(args[i].text)
	}
	return strings.ToUpper(args[i].text)
}

func (e *evaluator) integerOr(args []*node, i, fallback int) int {
	if i >= len(args) {
		return fallback
	}
	return e.integer(args[i])
}

func (e *evaluator) dimension(n *node) *olap.Dimension {
	h, ok := e.evaluate(n).(hierarchy)
	if !ok {
		fail(notFoundCode, "%q : dimension not found", n.text)
	}
	return h.Dimension
}

func identity(members []member) string {
	var id []byte
	for _, m := range members {
		id = binary.AppendVarint(id, int64(m.Index))
	}
	return string(id)
}

func where(set olap.Factor, holds func(t []member) bool) olap.Factor {
	kept := olap.Factor{Width: set.Width}
	for i := range set.Len() {
		if holds(set.Tuple(i)) {
			kept.Members = append(kept.Members, set.Tuple(i)...)
		}
	}
	return kept
}

func distinct(set olap.Factor) olap.Factor {
	seen := map[string]bool{}
	return where(set, func(t []member) bool {
		id := identity(t)
		isNew := !seen[id]
		seen[id] = true
		return isNew
	})
}

// keep returns the tuples of set that are in other, or else those that are not.
func keep(set, other olap.Factor, shared bool) olap.Factor {
	join(join(olap.Factor{}, part(set, 0, 1)[0]), part(other, 0, 1)[0]) // it refuses other dimensions
	has := map[string]bool{}
	for i := range other.Len() {
		has[identity(other.Tuple(i))] = true
	}
	return where(set, func(t []member) bool { return has[identity(t)] == shared })
}

func unlessAll(args []*node, set olap.Factor) product {
	if flag(args, 2, "", "ALL") == "" {
		set = distinct(set)
	}
	return product{set}
}

func part(set olap.Factor, start, n int) product {
	start = min(max(start, 0), set.Len())
	return product{{Width: set.Width, Members: set.Members[start*set.Width : min(start+max(n, 0), set.Len())*set.Width]}}
}

func (e *evaluator) tail(args []*node) any {
	set := e.set(args[0])
	n := e.integerOr(args, 1, 1)
	return part(set, set.Len()-n, n)
}

func (e *evaluator) filterByLevel(args []*node) any {
	var levels []int
	for _, arg := range args[1:] {
		levels = append(levels, e.integer(arg))
	}
	return product{where(e.set(args[0]), func(t []member) bool { return slices.Contains(levels, t[0].Level) })}
}

func (e *evaluator) filterByPattern(args []*node) any {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	pattern, attribute := regexp.MustCompile("(?is)^"+wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(e.text(args[1]), "?")))+"$"), "MEMBER_NAME"
	if len(args) > 2 {
		attribute = e.text(args[2])
	}
	return product{where(e.set(args[0]), func(t []member) bool { return pattern.MatchString(asText(propertyOf(t[0], attribute))) })}
}

func (e *evaluator) filter(args []*node) any {
	return product{where(e.set(args[0]), func(t []member) bool {
		defer e.enter(t)()
		return e.holds(args[1])
	})}
}

func (e *evaluator) generate(args []*node) any {
	set, all := e.set(args[0]), olap.Factor{}
	for i := range set.Len() {
		leave := e.enter(set.Tuple(i))
		all = join(all, e.set(args[1]))
		leave()
	}
	return unlessAll(args, all)
}

// drillDown recurses into any child if toLeaves, and else only into those of the second set.
func (e *evaluator) drillDown(args []*node, toLeaves bool) any {
	recursive := flag(args, 2, "", "RECURSIVE") != ""
	all := args[1].is("ALL")
	chosen := map[member]bool{}
	if !all {
		for _, m := range e.members(args[1]) {
			chosen[m] = true
		}
	}
	var found []member
	var expand func(m member)
	expand = func(m member) {
		for _, child := range m.Children {
			found = append(found, child)
			if recursive && (toLeaves || all || chosen[child]) {
				expand(child)
			}
		}
	}
	for _, m := range e.members(args[0]) {
		found = append(found, m)
		if all || chosen[m] {
			expand(m)
		}
	}
	return setOf(found...)
}

func (e *evaluator) descendants(args []*node) any {
	wanted := e.integerOr(args, 1, 0)
	mode := flag(args, 2, "SELF", "AFTER", "SELF_AND_AFTER", "LEAVES")
	var found []member
	for _, top := range e.members(args[0]) {
		descend(top, 0, func(m member, depth int) {
			isSelf := depth == wanted && strings.Contains(mode, "SELF")
			isAfter := depth > wanted && strings.Contains(mode, "AFTER")
			isLeaf := mode == "LEAVES" && m.Level == 0 && depth <= wanted
			if len(args) == 1 || isSelf || isAfter || isLeaf {
				found = append(found, m)
			}
		})
	}
	return setOf(found...)
}

func sortBy(order func(a, b member) int) func(*evaluator, []*node) any {
	return func(e *evaluator, args []*node) any {
		sign := direction(flag(args, 1, "ASC", "DESC"))
		return setOf(slices.SortedStableFunc(slices.Values(e.members(args[0])), func(a, b member) int { return sign * order(a, b) })...)
	}
}

func direction(flag string) int {
	if strings.HasSuffix(flag, "DESC") {
		return -1
	}
	return 1
}

// byValue returns an order of tuples by what an expression gives for each.
func (e *evaluator) byValue(expression *node, sign int) func(a, b []member) int {
	known := map[string]any{}
	valueOf := func(t []member) any {
		id := identity(t)
		if known[id] == nil {
			defer e.enter(t)()
			known[id] = e.value(expression)
		}
		return known[id]
	}
	return func(a, b []member) int { return sign * compare(valueOf(a), valueOf(b)) }
}

func sorted(set olap.Factor, order func(a, b []member) int) olap.Factor {
	return olap.Factor{Width: set.Width, Members: slices.Concat(slices.SortedStableFunc(slices.Chunk(set.Members, max(set.Width, 1)), order)...)}
}

func (e *evaluator) order(args []*node) any {
	mode := flag(args, 2, "ASC", "DESC", "BASC", "BDESC")
	set := e.set(args[0])
	order := e.byValue(args[1], direction(mode))
	if mode[0] == 'B' || set.Width > 1 {
		return product{sorted(set, order)}
	}
	return hierarchize(set.Members, func(a, b member) int { return order(tuple{a}, tuple{b}) })
}

func (e *evaluator) extremes(args []*node, sign int) any {
	set := e.set(args[0])
	if len(args) > 2 {
		set = sorted(set, e.byValue(args[2], sign))
	}
	return part(set, 0, e.integer(args[1]))
}

// hierarchize puts parents before their children, and siblings in the given order or else their own.
func hierarchize(members []member, siblings func(a, b member) int) product {
	line := func(m member) (path []member) {
		for ; m != nil; m = at(m.Parents, 0) {
			path = append(path, m)
		}
		slices.Reverse(path)
		return path
	}
	place := func(m member) int {
		if len(m.Parents) == 0 {
			return int(m.Index)
		}
		return slices.Index(m.Parents[0].Children, m)
	}
	return setOf(slices.SortedStableFunc(slices.Values(members), func(a, b member) int {
		return slices.CompareFunc(line(a), line(b), func(x, y member) int { return cmp.Or(siblings(x, y), place(x)-place(y)) })
	})...)
}

func (e *evaluator) cut(args []*node) ([]rune, int) {
	text := []rune(e.text(args[0]))
	return text, min(max(e.integer(args[1]), 0), len(text))
}

// instr takes ([start,] text, sought [, 1 to ignore case]), and counts from 1.
func (e *evaluator) instr(args []*node) any {
	start := 1
	if _, isNumber := e.value(args[0]).(float64); isNumber && len(args) > 2 {
		start = max(e.integer(args[0]), 1)
		args = args[1:]
	}
	text := e.text(args[0])
	sought := e.text(args[1])
	if e.integerOr(args, 2, 0) == 1 {
		text = strings.ToLower(text)
		sought = strings.ToLower(sought)
	}
	characters := []rune(text)
	before, _, found := strings.Cut(string(characters[min(start-1, len(characters)):]), sought)
	if !found {
		return 0.0
	}
	return float64(start + len([]rune(before)))
}

func (e *evaluator) iif(args []*node) any {
	if e.holds(args[0]) {
		return e.evaluate(args[1])
	}
	return e.evaluate(args[2])
}
