package contract_test

import (
	"database/sql"
	"fmt"
	"math/big"
	"net/url"
	"strconv"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A witness writes and reads a database through its bare driver, and so shares no code with what it checks.
type witness struct {
	*database
	server string
	direct *sql.DB
}

func newWitness(d *database, server string) *witness {
	address, err := url.Parse(d.uri)
	if err != nil {
		d.Fatal(err)
	}
	driver := map[string][2]string{
		"postgres": {"pgx", d.uri},
		"mysql":    {"mysql", "root@tcp(" + address.Host + ")" + address.Path + "?time_zone=%27%2B00:00%27"},
		"sqlite":   {"sqlite", address.Path},
		"iris":     {iris.DriverName, d.uri},
	}[d.kind]
	direct, err := sql.Open(driver[0], driver[1])
	if err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { _ = direct.Close() })
	return &witness{database: d, server: server, direct: direct}
}

// create makes a table with a column for each sample, and an id.
func (w *witness) create(table string, samples []sample) error {
	definitions := []string{"id INTEGER"}
	for _, s := range samples {
		definitions = append(definitions, s.name+" "+s.natives[w.server])
	}
	_, err := w.direct.ExecContext(w.Context(), "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
	return err
}

// height is one more than the longest sample's, so that each column also has a NULL.
func height(samples []sample) (most int) {
	for _, s := range samples {
		most = max(most, len(s.values))
	}
	return most + 1
}

// fill makes the table and gives it the samples' values, after a row of NULLs.
func (w *witness) fill(table string, samples []sample) error {
	if err := w.create(table, samples); err != nil {
		return err
	}
	for id := range height(samples) {
		marks := []string{strconv.Itoa(id)}
		var args []any
		for _, s := range samples {
			args = append(args, w.argument(s, id))
			marks = append(marks, w.placeholder(len(args)))
		}
		if _, err := w.direct.ExecContext(w.Context(), "INSERT INTO "+table+" VALUES ("+strings.Join(marks, ", ")+")", args...); err != nil {
			return fmt.Errorf("fill row %d: %w", id, err)
		}
	}
	return nil
}

func (w *witness) placeholder(n int) string {
	if w.kind == "postgres" {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// at returns the sample's value in the row with that id, or nil.
func (s sample) at(id int) any {
	if id == 0 || id > len(s.values) {
		return nil
	}
	return s.values[id-1]
}

func (s sample) floatBits() int {
	if s.natives[pg] == "real" {
		return 32
	}
	return 64
}

func (w *witness) argument(s sample, id int) any {
	text, hasValue := s.at(id).(string)
	switch {
	case !hasValue:
		return nil
	case s.kind == rows.Bytes:
		return []byte(text)
	case w.kind == "postgres":
		return text
	case s.kind == rows.Float:
		number, _ := strconv.ParseFloat(text, s.floatBits())
		return number
	case s.kind == rows.Boolean, w.holdsBits(s), s.natives[w.server] == "year":
		number, _ := strconv.ParseUint(text, 10, 64)
		return number
	case s.kind == rows.TimestampTZ && w.kind == "mysql":
		return inUTC(text)
	}
	return text
}

func (w *witness) holdsBits(s sample) bool { return strings.HasPrefix(s.natives[w.server], "bit(") }

// differences lists the values of a table that are not the samples'.
func (w *witness) differences(table string, samples []sample) (found []string) {
	for _, s := range samples {
		values, err := w.column(table, s)
		if err != nil || len(values) != height(samples) {
			return append(found, fmt.Sprintf("%s has %d rows: %v", s.name, len(values), err))
		}
		for id, value := range values {
			got := s.canonical(value)
			want := s.canonical(s.at(id))
			if got != want {
				found = append(found, fmt.Sprintf("%s is %.90s, not %.90s", s.name, got, want))
			}
		}
	}
	return found
}

func (w *witness) column(table string, s sample) (values []any, _ error) {
	expression := s.name
	switch {
	case w.kind == "postgres" && s.kind == rows.Decimal:
		expression += "::numeric::text" // since money has a symbol
	case w.kind == "postgres" && s.kind != rows.Bytes:
		expression += "::text"
	case w.kind == "sqlite":
		expression = "+" + s.name // or the driver would parse dates
	case w.kind == "mysql" && (s.kind == rows.Boolean || w.holdsBits(s)):
		expression += " + 0"
	}
	// With an argument the statement is prepared, and only then does MySQL send all the digits of a float.
	cursor, err := w.direct.QueryContext(w.Context(), "SELECT "+expression+" FROM "+table+" WHERE id >= "+w.placeholder(1)+" ORDER BY id", 0)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	for cursor.Next() {
		var value any
		if err := cursor.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, cursor.Err()
}

// canonical spells alike what is the same value of the sample's kind. As in SQL, -0 is the same as 0.
func (s sample) canonical(value any) string {
	var text string
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		text = string(v)
	case time.Time:
		text = v.Format("2006-01-02 15:04:05.999999999-07:00")
	default:
		text = fmt.Sprint(v)
	}
	return strconv.Quote(s.respell(text))
}

func (s sample) respell(text string) string {
	switch s.kind {
	case rows.Boolean:
		if truth, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(truth)
		}
	case rows.Integer, rows.Decimal:
		if number, ok := new(big.Rat).SetString(text); ok {
			return number.RatString()
		}
	case rows.Float:
		if number, err := strconv.ParseFloat(text, s.floatBits()); err == nil {
			return fmt.Sprint(number + 0)
		}
	case rows.Date, rows.Timestamp, rows.TimestampTZ:
		return inUTC(text)
	case rows.Time:
		return timeOfDay(text)
	}
	return text
}

// inUTC leaves as it is what Go cannot read, such as infinity.
func inUTC(text string) string {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "-07", time.DateTime + "-07:00", time.DateTime + "-07:00:00"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC().Format("2006-01-02 15:04:05.999999999")
		}
	}
	return text
}

// timeOfDay drops a fraction of zeros, and the day that a driver adds.
func timeOfDay(text string) string {
	if _, clock, hasDay := strings.Cut(inUTC(text), " "); hasDay {
		return clock
	}
	return strings.TrimSuffix(text, ".000000")
}
