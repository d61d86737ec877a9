package tm1sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/mdx"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/olap"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/ti"
)

const testModel = `
dimensions:
  P:
    elements: [Jan, Feb, Mar, Apr]
    children: {Year: [Q1, Q2], Q1: [Jan, Feb], Q2: [Mar, Apr], Odd: [Jan, Mar]}
    weights: {Odd: {Mar: -1}}
    aliases: {Long: {Jan: January}}
    attributes: {Days: {Jan: 31, Feb: 28, Mar: 31, Apr: 30}}
    subsets: {Fixed: [Apr, Jan], Live: "[P].[Q2].Children"}
  M: {elements: [X, 2026], strings: [Note]}
cubes:
  C: {dimensions: [P, M], cells: [[Jan, X, 3], [Feb, X, 7], [Mar, X, 3], [Apr, 2026, 1], [Q1, Note, hi]]}
`

func newTestServer(t testing.TB) *Server {
	s, err := New([]byte(testModel), "")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// setCases has a set, and after -> its members or a part of its error.
const setCases = `
{[P].[Jan], {[P].[P].&[feb], [January]}, [P].[Year^Q1^Jan], {}} // why -> Jan Feb Jan Jan
TM1SUBSETALL([P].[P]) -> Jan Feb Mar Apr Year Q1 Q2 Odd
[P].Members -> Year Q1 Jan Feb Q2 Mar Apr Odd Jan Mar
CROSSJOIN([P].[Q1].Children, {[M].[X], [M].[2026]}) -> Jan X Jan 2026 Feb X Feb 2026
{([P].[Jan], [M].[X]), ([P].[Q1], [M].[Note])} -> Jan X Q1 Note
TM1FILTERBYLEVEL(TM1SUBSETALL([P]), 1, 2) -> Year Q1 Q2 Odd
TM1DRILLDOWNMEMBER({[P].[Year]}, ALL) -> Year Q1 Q2
TM1DRILLDOWNMEMBER({[P].[Year]}, {[P].[Year]}, RECURSIVE) -> Year Q1 Jan Feb Q2 Mar Apr
DRILLDOWNMEMBER({[P].[Year]}, {[P].[Year], [P].[Q2]}, RECURSIVE) -> Year Q1 Q2 Mar Apr
DRILLDOWNLEVEL({[P].[Q1]}) -> Q1 Jan Feb
{[Jan], [Jan], [Feb]} - {[Feb]} -> Jan
EXCEPT({[Jan], [Jan], [Feb]}, {[Feb]}, ALL) -> Jan Jan
{[Feb]} + {[Jan], [Feb]} -> Feb Jan
INTERSECT([P].[Odd].Children, [P].[Q2].Children) -> Mar
DESCENDANTS([P].[Q1]) -> Q1 Jan Feb
{DESCENDANTS([Year], 1), DESCENDANTS([Q1], 0, AFTER), DESCENDANTS([Q2], 9, LEAVES), DESCENDANTS([Q1], 9)} -> Q1 Q2 Jan Feb Mar Apr
[P].[Feb] : [P].[Apr] -> Feb Mar Apr
{[Jan].Parent, [Q2].FirstChild, [Q2].LastChild, [Feb].NextMember, [Jan].PrevMember, [Apr].Lag(2), [Apr].Lead(1).Parent, [P].DefaultMember} -> Q1 Mar Apr Mar Feb Jan
{[Mar].Siblings, [Mar].Ancestors, [P].Members.Item(1)} -> Mar Apr Q2 Year Q1
{TM1FILTERBYPATTERN(TM1SUBSETALL([P]), "?a*"), TM1FILTERBYPATTERN([Q1].Children, '*uary', "Long")} -> Jan Mar Jan
{TM1SUBSETTOSET([P].[P], "fixed", "public"), [P].[Live]} -> Apr Jan Mar Apr
{TM1SORT([Q1].Children, ASC), TM1SORTBYINDEX([Q2].Children, DESC), HIERARCHIZE({[Feb], [Q2], [Q1]})} -> Feb Jan Apr Mar Q1 Feb Q2
ORDER([Jan]:[Apr], [C].([M].[X]), BDESC) -> Feb Jan Mar Apr
ORDER({[Apr], [Mar], [Jan], [Feb]}, [C].([M].[X]), DESC) -> Feb Jan Mar Apr
{TOPCOUNT([Jan]:[Apr], 1, [C].([X])), BOTTOMCOUNT([Jan]:[Apr], 1, [P].[Days])} -> Feb Feb
{HEAD([Jan]:[Apr]), TAIL([Jan]:[Apr], 2), SUBSET([Jan]:[Apr], 1, 1)} -> Jan Mar Apr Feb
GENERATE({[Q1], [Odd]}, [P].CurrentMember.Children) -> Jan Feb Mar
STRTOMEMBER("[P].[" + IIF(1 > 2, "Jan", "Feb") + "]") -> Feb
FILTER(TM1SUBSETALL([P]), ISLEAF([P].CurrentMember) AND NOT ISEMPTY([C].([X])) AND [P].CurrentMember.Properties("Days") * 2 >= 62) -> Jan Mar
FILTER([M].Members, [M].CurrentMember.Properties("ELEMENT_TYPE") = "2" OR INSTR(UCASE([M].CurrentMember.Name), "X") = 1) -> X Note
FILTER([Q1].Children, RIGHT(LEFT([}ElementAttributes_P].([}ElementAttributes_P].[Long]), 4), 1) = "u") -> Jan
{[P].[Jan,Feb]} -> "Jan,Feb" : member not found
{[P].[Jan], [M].[X]} -> Syntax error
YTD([P].[Jan]) -> Syntax error at or near: 'YTD'
{[P].[Jan] -> Syntax error`

func TestSets(t *testing.T) {
	db := newTestServer(t).current
	for line := range strings.Lines(setCases[1:]) {
		source, want, _ := strings.Cut(strings.TrimSpace(line), " -> ")
		set, err := mdx.Set(db, source)
		var names []string
		for _, m := range set.Members {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, " "); got != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s\ngot  %s, %v\nwant %s", source, got, err, want)
		}
	}
}

func run(db *olap.Database, source string) (*olap.Cellset, error) {
	query, err := mdx.Compile(db, source)
	if err != nil {
		return nil, err
	}
	return query.Run()
}

func TestQueries(t *testing.T) {
	db := newTestServer(t).current
	for source, want := range map[string]string{
		"SELECT [M].Members ON ROWS, {[Q1], [Odd]} DIMENSION PROPERTIES MEMBER_NAME ON AXIS(0) FROM [c]": "10 0 0 0 hi 0",
		"SELECT NON EMPTY TM1SUBSETALL([P]) ON 0 FROM C WHERE ([M].[X])":                                 "3 7 3 13 10 3",
		"SELECT NON EMPTY {[Feb], [Jan], [Feb]} * [M].Members ON 0 FROM [C]":                             "7 3 7",
		"SELECT TM1IGNORE_BADTUPLES {([P].[Nope], [X]), ([Feb], [X])} ON 0 FROM [C]":                     "7",
		"SELECT FILTER([P].Members, [M].[X] = 7) ON 0 FROM [C]":                                          "7",
		"SELECT {[Jan]} ON 0 FROM [C] WHERE ([Feb])":                                                     `"P" : the hierarchy appears more than once in the query`,
		"SELECT {[Jan]} ON 1 FROM [C]":                                                                   "Syntax error: the query has no axis 0",
	} {
		set, err := run(db, source)
		got := fmt.Sprint(err)
		if err == nil {
			got = ""
			for _, value := range set.Values {
				if value.Text == "" {
					value.Text = fmt.Sprint(value.Number)
				}
				got += " " + value.Text
			}
		}
		if strings.TrimSpace(got) != want {
			t.Errorf("%s\ngot %s\nwant %s", source, got, want)
		}
	}
}

func TestNonEmptyKeepsWhatCellByCellReadsFind(t *testing.T) {
	db := newTestServer(t).current
	random := rand.New(rand.NewPCG(1, 2))
	cube := db.Cube("C")
	for range 300 {
		var tuples, want []string
		for range 1 + random.IntN(8) {
			p := cube.Dimensions[0].Elements[random.IntN(8)]
			m := cube.Dimensions[1].Elements[random.IntN(3)]
			tuples = append(tuples, "([P].["+p.Name+"], [M].["+m.Name+"])")
			if !cube.Value(cube.Key(p, m)).IsEmpty() {
				want = append(want, fmt.Sprint(cube.Value(cube.Key(p, m))))
			}
		}
		set, err := run(db, "SELECT NON EMPTY {"+strings.Join(tuples, ",")+"} ON 0 FROM [C]")
		if err != nil || fmt.Sprint(set.Values) != fmt.Sprint(want) {
			t.Fatalf("%s gave %v, %v, not %v", tuples, set, err, want)
		}
	}
}

func TestASparseCubeIsNotWrittenOut(t *testing.T) {
	var dimensions, names, sets []string
	for d := range 12 {
		dimensions = append(dimensions, fmt.Sprintf("D%d: {elements: [a, b, c, d, e, f, g, h, i, j]}", d))
		names = append(names, fmt.Sprint("D", d))
		sets = append(sets, fmt.Sprintf("[D%d].Members", d))
	}
	s, err := New(fmt.Appendf(nil, "{dimensions: {%s}, cubes: {C: {dimensions: [%s], cells: [[%s1]]}}}", strings.Join(dimensions, ","), strings.Join(names, ","), strings.Repeat("j,", 12)), "")
	if err != nil {
		t.Fatal(err)
	}
	all := strings.Join(sets, "*") + " ON 0 FROM [C]"
	if set, err := run(s.current, "SELECT NON EMPTY "+all); err != nil || len(set.Values) != 1 {
		t.Errorf("got %v, %v", set, err)
	}
}

func runProlog(ctx context.Context, s *Server, prolog string) (status string) {
	status, _ = ti.Run(ctx, host{&request{Server: s, db: s.current}}, &ti.Process{PrologProcedure: prolog})
	return status
}

func TestProcesses(t *testing.T) {
	const put = "CellPutN(5, 'c', 'P:January', 'x');\n"
	for prolog, want := range map[string]string{
		"# why\nn = 0; WHILE(n < 3); n = n + 1; cellincrementn(n, 'C', 'Jan', 'X'); END;":                                    "CompletedSuccessfully 9",
		"IF('a b' @= 'AC' % 1 > 2); ProcessError; ELSEIF(ElementType('M', '', 'note') @= 'S'); " + put + "ELSE; ENDIF;":      "CompletedSuccessfully 5",
		"IF(CellIsUpdateable('C', 'Q1', 'X') = 1, 0, CellPutN(LONG(INSRT('é', SUBST('it''s', 2, 3), 1)), 'C', 'Jan', 'X'));": "CompletedSuccessfully 4",
		"ViewCreateByMDX('C', 'v', 'SELECT {[P].[Year]} ON 0 FROM [C]', 1); ViewZeroOut('C', 'v');":                          "CompletedSuccessfully 0",
		"CubeClearData('C');" + put:          "CompletedSuccessfully 5",
		put + "CellPutN(1, 'C', 'Q1', 'X');": "HasMinorErrors 5",
		put + "CellPutN(1, 'C', 'No', 'X');": "HasMinorErrors 5",
		put + "ItemReject('no');":            "CompletedWithMessages 5",
		put + "ProcessQuit;":                 "QuitCalled 5",
		put + "ProcessRollback;":             "RollbackCalled 3",
		put + "x = unknown;":                 "Aborted 3",
		put + "x = 'two\nlines';":            "Aborted 3",
	} {
		s := newTestServer(t)
		if got := fmt.Sprint(runProlog(t.Context(), s, prolog), " ", s.current.Cube("C").Value(olap.Key{}).Number); got != want {
			t.Errorf("%s\ngot %s, want %s", prolog, got, want)
		}
	}
}

func TestABadModelIsRefusedWithItsPlace(t *testing.T) {
	for old, c := range map[string][2]string{
		"[Feb, X, 7]":      {"[Fbe, X, 7]", `cube C: cell 2: P has no element "Fbe"`},
		"[Jan, X, 3]":      {"[Q1, X, 3]", "cell 1: it is a consolidation"},
		"Q2: [Mar, Apr]":   {"Q2: [Year]", "dimension P: Year would be below itself"},
		"strings":          {"string", `M: json: unknown field "string"`},
		"dimensions: [P, ": {"dimensions: [Q, ", `"Q" is not among the dimensions`},
	} {
		if _, err := New([]byte(strings.Replace(testModel, old, c[0], 1)), ""); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %s", err, c[1])
		}
	}
}

func FuzzMDX(f *testing.F) {
	db := newTestServer(f).current
	for line := range strings.Lines(setCases) {
		source, _, _ := strings.Cut(line, " -> ")
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		set, err := mdx.Set(db, source)
		if err == nil && set.Width > 0 && len(set.Members)%set.Width != 0 {
			t.Errorf("%d members in tuples of %d", len(set.Members), set.Width)
		}
		if cells, err := run(db, "SELECT NON EMPTY "+source+" ON 0 FROM [C]"); err == nil && len(cells.Axes) == 0 {
			t.Error("a cellset without an axis")
		}
	})
}

func FuzzProcess(f *testing.F) {
	f.Add("n = 0; WHILE(n < 3); n = n + 1; IF(~(SCAN('a', 'b') = 0)); ItemSkip; ELSE; CellPutS(SUBST('a''b', n, 1) | '', 'C', 'Jan', 'Note'); ENDIF; END;")
	s := newTestServer(f)
	f.Fuzz(func(t *testing.T, prolog string) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		if runProlog(ctx, s, prolog) == "" {
			t.Error("no status")
		}
	})
}
