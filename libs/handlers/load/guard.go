package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// A bad file must not damage the table that it replaces. So a load may add and widen columns,
// but drops one or changes its kind only with `change_columns`, and removes rows without
// bringing any only with `allow_empty`.

// findGuarded notes the columns that keep their kind only because `change_columns` is not set. A column
// that is text only for want of a value is not among them: its first values give it its type.
func (t *Target) findGuarded(ctx context.Context) error {
	if !t.reshapes || t.allowed.ChangeColumns {
		return nil
	}
	t.guarded = map[string]bool{}
	declared := match(t.existing, t.declared)
	for i, c := range t.existing {
		t.guarded[c.Name] = !c.Pinned && declared[i] < 0
		if c.Type != rows.Text || c.Settled {
			continue
		}
		isPlaceholder, err := t.table.IsPlaceholder(ctx, c.Name)
		if err != nil {
			return err
		}
		if isPlaceholder {
			delete(t.guarded, c.Name)
		}
	}
	return nil
}

// refuseDrops fails if the table would lose a column by taking these.
func (t *Target) refuseDrops(columns []sqldb.Column) error {
	if !t.reshapes || t.allowed.ChangeColumns {
		return nil
	}
	dropped := absentFrom(columns, t.expectedOf(columns))
	if dropped == "" {
		return nil
	}
	cause := fmt.Sprintf("the new rows lack %s of table %s", dropped, t.Name())
	if added := absentFrom(t.existing, columns); added != "" {
		cause += ", and bring " + added
	}
	return &rows.Error{Cause: cause + "; if the table is to lose what they lack, set `change_columns: true`"}
}

// expectedOf lists the table's columns that a source with these must fill. One that the database fills by
// itself is among them only if a new column of its kind stands in its place, as after a heading was renamed.
func (t *Target) expectedOf(columns []sqldb.Column) (expected []sqldb.Column) {
	inSource := match(t.existing, columns)
	inTable := match(columns, t.existing)
	next := 0 // the source's column after the last that was matched
	for i, c := range t.existing {
		isNew := inSource[i] < 0 && next < len(columns) && inTable[next] < 0
		renamed := isNew && (columns[next].Type.Inferred() == c.Type.Inferred() || c.Type.Includes(columns[next].Type))
		if !c.Automatic || renamed {
			expected = append(expected, c)
		}
		if inSource[i] >= 0 {
			next = inSource[i] + 1
		}
	}
	return expected
}

// absentFrom describes those of the wanted columns that others has no match for, or is empty.
func absentFrom(others, wanted []sqldb.Column) string {
	const mostNamed = 10
	var absent []string
	for i, j := range match(wanted, others) {
		if j < 0 {
			absent = append(absent, strconv.Quote(wanted[i].Name))
		}
	}
	switch {
	case len(absent) == 0:
		return ""
	case len(absent) == 1:
		return "the column " + absent[0]
	case len(absent) > mostNamed:
		absent = append(absent[:mostNamed], "…")
	}
	return "the columns " + strings.Join(absent, ", ")
}

// refuseEmptying is for a load that has no rows. It fails if that would remove some.
func (t *Target) refuseEmptying(ctx context.Context) error {
	removes := t.table.Exists() && (t.load.Replace || t.load.Where != nil)
	if !removes || t.allowed.Empty {
		return nil
	}
	loses, err := t.table.HasRows(ctx, t.load.Where)
	if err != nil || !loses {
		return err
	}
	effect := "empty table " + t.Name()
	if t.load.Where != nil {
		effect = "only delete rows of table " + t.Name()
	}
	return &rows.Error{Cause: "there are no rows, so the load would " + effect + "; if that is meant, set `allow_empty: true`"}
}

// adviseOnKind adds the remedy to the error of a value that is not of its column's kind.
func (t *Target) adviseOnKind(err error) {
	refusal, ok := errors.AsType[*rows.Error](err)
	if !ok || !refusal.WrongType {
		return
	}
	i := rows.MatchNames([]string{refusal.Column}, sqldb.Names(t.existing))[0]
	if i >= 0 && t.guarded[t.existing[i].Name] && t.existing[i].Type.Inferred() != rows.Text {
		refusal.Cause += "; if the column is to change its kind, set `change_columns: true`"
	}
}
