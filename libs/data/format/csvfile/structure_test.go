package csvfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// apply sets what a refusal suggests.
func (o *testOptions) apply(setting rows.Setting) {
	number, _ := setting.Value.(int)
	text, _ := setting.Value.(string)
	switch setting.Name {
	case "footer_rows":
		o.FooterRows = &number
	case "skip_lines":
		o.SkipLines = &number
	case "unit_rows":
		o.UnitRows = &number
	case "header_line":
		o.HeaderLine = number
	case "no_header":
		o.NoHeader = true
	case "short_rows":
		o.Pad = true
	case "escape":
		o.Escape = text
	case "encoding":
		o.Encoding = text
	case "decimal":
		o.Decimal = text
	case "date_format":
		o.DateFormat = text
	case "widths":
		for _, w := range setting.Value.([]rows.Setting) {
			o.Widths = append(o.Widths, Width{w.Name, w.Value.(int)})
		}
	}
}

// settle follows the refusals' suggestions until the file loads. It returns them, and the table.
func settle(t *testing.T, content string, options testOptions) (settings, table string) {
	t.Helper()
	var applied []string
	for range 5 {
		table, err := describe(content, options, 2)
		if err == nil {
			return strings.Join(applied, " "), table
		}
		refusal, isRefusal := errors.AsType[*rows.Error](err)
		if !isRefusal || refusal.Fix == nil {
			t.Fatalf("after %q: %v, which suggests nothing", applied, err)
		}
		for _, setting := range refusal.Fix {
			if !strings.Contains(refusal.Cause, "`"+setting.Name) {
				t.Errorf("%q does not name %s", refusal, setting.Name)
			}
			options.apply(setting)
			applied = append(applied, strings.ReplaceAll(fmt.Sprintf("%s=%v", setting.Name, setting.Value), " <nil>", ""))
		}
	}
	t.Fatalf("%q do not settle it", applied)
	return "", ""
}

func TestRefusalsSuggestWhatLoadsTheFile(t *testing.T) {
	const payments = "Date,Supplier,Ref,Amount\n2026-07-17,Acme,A1,100.50\n2026-07-18,Bolt,A2,200.25\n2026-07-19,Core,A3,300.00\n"
	const towns = "Kunta;Asukkaat\nEspoo;305 274\nOulu;211 848\nTurku;197 900\n"
	const quarters = "Land,Q1,Q2\nCanada,13.2,11.0\nFrance,11.5,11.1\nJapan,18.2,19.0\n"
	for name, c := range map[string]struct {
		content  string
		options  testOptions
		settings string
		rows     int
	}{
		"total with a phrase":              {content: payments + ",,Total payments,600.75\n", settings: "footer_rows=1", rows: 3},
		"total with no label":              {content: payments + ",,,600.75\n", settings: "footer_rows=1", rows: 3},
		"total in the dates":               {content: payments + "合計,,,600.75\n", settings: "footer_rows=1", rows: 3},
		"total with a date":                {content: payments + "2026-07-31,Razem,,600.75\n", settings: "footer_rows=1", rows: 3},
		"total as full as a row":           {content: towns + "Yhteensä;715 022\n", settings: "footer_rows=1", rows: 3},
		"rounded total":                    {content: towns + "Koko maa;715 023\n", settings: "footer_rows=1", rows: 3},
		"total of round numbers":           {content: "k,v\na,100\nb,200\nc,300\nÖsszesen,600\n", settings: "footer_rows=1", rows: 3},
		"total of two rows":                {content: "id,v\n1,100\n2,200\nИтого,300\n", settings: "footer_rows=1", rows: 2},
		"total of currency":                {content: "k,v\na,\"£1,200.50\"\nb,£300.00\nc,(£0.25)\nAll,\"£1,500.25\"\n", settings: "footer_rows=1", rows: 3},
		"total of decimal commas":          {content: "k;v\na;1.200,50 €\nb;300,25 €\nSaldo;1.500,75 €\n", settings: "footer_rows=1", rows: 2},
		"total beside an average":          {content: "k,n,mean\na,12,1.5\nb,30,2.5\nc,7,2\nAlle,49,2.1\n", settings: "footer_rows=1", rows: 3},
		"total and padded notes":           {content: payments + ",,Suma,600.75\n,,,\nFuente: ERP,,,\nBorrador,,,\n", settings: "footer_rows=3", rows: 3},
		"total and short notes":            {content: payments + ",,Suma,600.75\nFuente: ERP\n\nNota,una\n", settings: "footer_rows=3", rows: 3},
		"total above a known footer":       {payments + ",,Suma,600.75\nFuente: ERP\n", testOptions{FooterRows: new(1)}, "footer_rows=2", 3},
		"total, tax and gross":             {content: payments + ",,Netto,600.75\n,,MwSt,114.14\n,,Brutto,714.89\n", settings: "footer_rows=3", rows: 3},
		"total of subtotals":               {content: "g,k,v\nx,a,12\nx,b,15\nx,Teil,27\ny,c,4\ny,d,9\ny,Teil,13\n,,40\n", settings: "footer_rows=1", rows: 6},
		"short total":                      {content: payments + "Totaal,600.75\n", settings: "footer_rows=1", rows: 3},
		"note below dates":                 {content: payments + "Vorläufig,,,\n", settings: "footer_rows=1", rows: 3},
		"numbered notes":                   {content: quarters + ",,\nFootnotes:,,\n1,Revised,\n", settings: "footer_rows=2", rows: 3},
		"stray quote in the footer":        {content: quarters + "\nFootnotes:\n1,\"See the \"Methods\" page.\"\n", settings: "footer_rows=2", rows: 3},
		"open quote in the footer":         {content: quarters + "\"Source: us\nDraft\n", settings: "footer_rows=2", rows: 3},
		"stray quote in the title":         {content: "\"The \"big\" list\"\n" + quarters, settings: "skip_lines=1", rows: 3},
		"no header, an empty cell":         {content: "1,2026-01-03,Ann,,12.50\n2,2026-01-04,Bo,7,3.25\n", settings: "no_header=true", rows: 2},
		"no header, a missing value":       {content: "Ann,NA,12.50\nBo,7,3.25\nCy,8,1\n", settings: "no_header=true", rows: 3},
		"no header, mostly empty":          {content: "1,Ann,,,\n2,Bo,7,x,y\n3,Cy,8,x,y\n", settings: "no_header=true", rows: 3},
		"no header, one row":               {content: "1,Ann,12.50\n", settings: "no_header=true", rows: 1},
		"no header, years":                 {content: "2024,Ann\n2025,Bo\n", settings: "no_header=true", rows: 2},
		"no header, codes":                 {content: "INV-001,Ann\nINV-002,Bo\n", settings: "no_header=true", rows: 2},
		"no header, currency":              {content: "Ann,$5.00\nBo,$12.50\n", settings: "no_header=true", rows: 2},
		"title and no header":              {content: "Readings\nUnits: ppm\n2026-01-03,316.19\n2026-01-10,317.31\n", settings: "skip_lines=2 no_header=true", rows: 2},
		"title above known data":           {"Messwerte\n\n2026-01-03,316.19\n2026-01-10,317.31\n", testOptions{NoHeader: true}, "skip_lines=2", 2},
		"padded title, no header":          {"Messwerte,,\n1,a,2.5\n2,b,3.5\n", testOptions{NoHeader: true}, "skip_lines=1", 2},
		"narrow table above a wide":        {content: "Land,Q1,,,,\nCanada,13.2,,,,\nFrance,11.5,,,,\n,,,,,\n,Q1,Q2,Q3,Q4,Q5\nPeru,1,2,3,4,5\n", settings: "header_line=1 footer_rows=2", rows: 2},
		"two tables of one width":          {content: quarters + "\nStadt,Min,Max\nLima,1.5,2.5\n", settings: "header_line=1 footer_rows=2", rows: 3},
		"second table with a title":        {content: quarters + "\nBy town\nStadt,Min\nLima,1.5\n", settings: "footer_rows=3", rows: 3},
		"second table with a short title":  {content: "k,v\na,1\nb,5\n,\nT2,\nk,w\nc,5\n", settings: "footer_rows=3", rows: 2},
		"table of words above another":     {content: "name,city\nAnn,NY\nBo,LA\nCy,SF\n\nk,v,w\na,1,2\nb,3,4\nc,2,2\nd,5,1\n", settings: "header_line=1 footer_rows=5", rows: 3},
		"no header, only a gap to show it": {content: "Ann,,NY\nBo,7,LA\nCy,8,SF\n", settings: "no_header=true", rows: 3},
		"sentence above known data":        {"Report, January\n1,2.5,a\n2,3.5,b\n", testOptions{NoHeader: true}, "skip_lines=1", 2},
		"total of two small columns":       {content: "k,a,b\nN,10,5\nS,20,7\nToutes,30,12\n", settings: "footer_rows=1", rows: 2},
		"short rows":                       {content: "id,name,note\n1,Ann,x\n2,Bo\n3,Cy,y\n", settings: "short_rows=pad", rows: 3},
		"short first and last rows":        {content: "id,name,note\n1,Ann\n2,Bo,x\n3,Cy\n", settings: "short_rows=pad", rows: 3},
		"short last row":                   {content: "id,name,note\n1,Ann,x\n2,Bo\n", settings: "short_rows=pad", rows: 2},
		"backslashes":                      {content: "id,note\n1,\"a \\\"big\\\" one\"\n2,plain\n", settings: `escape=\`, rows: 2},
		"backslash at the end":             {content: "id,note\n1,\"5\\\"\"\n2,plain\n", settings: `escape=\`, rows: 2},
		"backslash before a delimiter":     {content: "id,note\n1,x\n2,a\\,b\n", settings: `escape=\`, rows: 2},
		"fixed width":                      {content: "0001 Ann Lee   12.50\n0002 Bo         3.25\n0003 Christine  9.99\n", settings: "widths=[{column_1 5} {column_2 10} {column_3 5}]", rows: 3},
		"fixed width with a header":        {content: "id  name     sum\n--  -------  ---\n1   Lee, A    12\n2   Bo         3\n", settings: "widths=[{id 4} {name 9} {sum 3}]", rows: 2},
		"fixed width with a title":         {content: "Stock list of today\nid  name  n\n1   Ann   7\n2   Bo    3\n", settings: "widths=[{id 4} {name 6} {n 1}] skip_lines=1", rows: 2},
		"header above known widths":        {"Nr Name\n1  Ann\n2  Bo\n", testOptions{Widths: []Width{{"id", 3}, {"who", 5}}}, "skip_lines=1", 2},
		"three settings":                   {content: "Tag;Wert\n03/04/2026;1.250\n04/04/2026;Zo\xeb\n", settings: "encoding=windows-1252 date_format=DD/MM/YYYY", rows: 2},
	} {
		t.Run(name, func(t *testing.T) {
			settings, table := settle(t, c.content, c.options)
			if settings != c.settings || strings.Count(table, "\n") != c.rows {
				t.Errorf("got %q and\n%s\nwant %q and %d rows", settings, table, c.settings, c.rows)
			}
		})
	}
}

func TestOrdinaryFilesAreNotRefused(t *testing.T) {
	for name, content := range map[string]string{
		"ids":                         "id,name\n1,a\n2,b\n3,c\n",
		"ids and an empty cell":       "id,name,note\n1,a,x\n2,b,y\n3,,\n",
		"even steps":                  "k,v,w\na,10,1.5\nb,20,3\nc,30,4.5\n",
		"small sum":                   "k,v\na,5\nb,7\nc,12\n",
		"a sum with its date":         "day,k,v\n2026-01-01,a,100.50\n2026-01-02,b,200.25\n2026-01-03,c,300.75\n",
		"a sum with its id":           "id,v\n1,120\n2,35\n3,45\n4,200\n",
		"a sum in the middle":         "k,v\na,120\nb,35\nc,155\nd,9\n",
		"small changes":               "k,v\na,3\nb,-2\nc,1\nd,-3\ne,3\nf,2\n",
		"sentences":                   "sentence\nHello there.  How are you\nFine thanks.  And you now\n",
		"an unnamed index and column": ",a,,a\n1,x,1.1,y\n2,z,2.1,w\n",
		"subtotals as categories":     "k,a,b\nN1,12,5\nN2,30,8\nN,42,13\nS1,7,9\nS2,4,1\nS,11,10\n",
		"zeros":                       "k,v\na,0\nb,0\n,0\n",
		"equal rows":                  "k,v\na,5\nb,5\n",
		"total as a category":         "sex,n\nF,2\nM,3\nTotal,5\nF,4\nM,4\nTotal,8\n",
		"numbered columns":            ",0,1\n0,5,6\n1,7,9\n",
		"an unnamed index":            ",a,b\n0,5,6\n1,7,9\n",
		"years as names":              "region,2025,2026\nEast,1990,7\nWest,12,2001\n",
		"numbered names":              "col1,col2\nval1,val2\nval3,val4\n",
		"ages as names":               "town,0-14,15-64\nOulu,12,40\n",
		"spaced out":                  "k,v\n\na,1\n\nb,4\n\nc,open\n\nd,3\n",
		"a list of names":             "name\nAnn Lee\nBob Ray\nCy  Young\n",
		"a list of times":             "at\n2026-01-01 10:00\n2026-01-02 11:00\n",
		"a list of addresses":         "address\n12 Main St\n14 Main St\n16 Main St\n",
		"padded fields":               "id,name   ,n\n1 ,Ann    ,5\n2 ,Bo     ,9\n",
		"a backslash in a path":       "id,path\n1,\"C:\\\"\n2,D:\\x\n",
		"sparse last row":             "id,a,b\n1,x,2\n2,y,5\n3,,\n",
		"a break between groups":      "k,v\na,1\nb,5\n\nc,2\nd,3\n",
	} {
		t.Run(name, func(t *testing.T) {
			table, err := describe(content, testOptions{}, guessRows)
			if want := len(strings.FieldsFunc(content, func(c rune) bool { return c == '\n' })); err != nil || strings.Count(table, "\n")+1 != want {
				t.Errorf("got %v and\n%s", err, table)
			}
		})
	}
	const facts = "Account,12345,,\nBalance,100.00,,\n,,,\nday,k,v,w\n2026-01-01,a,1,2\n"
	wantTable(t, facts, testOptions{}, "day:date|k:text|v:integer|w:integer\n2026-01-01|a|1|2")
	wantTable(t, "k,v\na,1.25\nb,2.50\n,3.75\nnote\n", testOptions{FooterRows: new(1), KeepTotal: true}, "k:text|v:decimal\na|1.25\nb|2.50\n∅|3.75")
}

func TestTotalsAreToldFromChance(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		content, sum := "who,amount\n", 0
		for range 3 + random.IntN(1+random.IntN(1500)) {
			cents := 1 + random.IntN(1_000_000)
			sum += cents
			content += fmt.Sprintf("n%d,%d.%02d\n", random.IntN(50), cents/100, cents%100)
		}
		if _, err := describe(content, testOptions{}, guessRows); err != nil {
			t.Fatalf("%v\n%s", err, content)
		}
		content += fmt.Sprintf("Jumlah,%d.%02d\n", sum/100, sum%100)
		if _, err := describe(content, testOptions{}, 2); err == nil || !strings.Contains(err.Error(), "`footer_rows: 1`") {
			t.Fatalf("got %v for\n%s", err, content)
		}
	}
}

func TestEscapes(t *testing.T) {
	content := "id,note\n" + `1,"a \"big\" ""one"""` + "\n" + `2,C:\temp\\` + "\n" + `3,\N` + "\n" + `4,""` + "\n5,a\\\nb\\,c\n" + `6,"\N"` + "\n"
	wantTable(t, content, testOptions{Escape: `\`}, "id:integer|note:text\n1|a \"big\" \"one\"\n2|C:\\temp\\\n3|∅\n4|\n5|a\nb,c\n6|\\N")
}

func TestFixedWidths(t *testing.T) {
	const body, want = "007Zoë \"Z\"  1,5\n012Bo\r\n", "id:text|name:text|n:decimal\n007|Zoë \"Z\"|1.5\n012|Bo|∅"
	widths := []Width{{"id", 3}, {"name", 8}, {"n", 4}}
	for _, top := range []string{"", "\ufeff", "ID Name       N\n", "Stock\n\nID Name       N\n-- -------  ---\n"} {
		wantTable(t, top+body, testOptions{Widths: widths}, want)
	}
	wantTable(t, "Nr Wer     Wert\n"+body+"End of the list, which is long\n", testOptions{Widths: widths, HeaderLine: 1, FooterRows: new(1)}, want)
	for content, cause := range map[string]string{
		body + "013Cy       2,5 x\n014Di       3,5\n": "line 3: «x» lies beyond the last column; check `widths`",
		body + "013Cy       2,5\n   Summa    4,0\n":   "`footer_rows: 1`",
	} {
		if _, err := describe(content, testOptions{Widths: widths}, guessRows); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	for _, packed := range []string{"000123SMITH     20260101\n000124LONGERNAME20260102\n", "A1202601010001250\nB2202601020000075\n"} {
		if _, err := describe(packed, testOptions{}, guessRows); err == nil || !strings.Contains(err.Error(), "`widths`") {
			t.Errorf("%q: got %v", packed, err)
		}
	}
}

func TestATotalOfRoundedFiguresOrOfSubtotalsIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"region,share\nA,10.4\nB,20.4\nC,30.4\nD,17.3\nEngland,78.6\n":                                          "line 6: the last row looks like a total",
		"group,item,amount\nA,x,12.5\nA,y,7.25\nA,both,19.75\nB,x,3.1\nB,y,4.2\nB,both,7.3\n,Endbetrag,27.05\n": "they have subtotals among them",
	} {
		if _, err := describe(content, testOptions{}, 2); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}
