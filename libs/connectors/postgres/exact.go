package postgres

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

const moneyOID = 790

// timeOfDay is a time with no date or zone, which a time column would drop.
var timeOfDay = regexp.MustCompile(`^(?i)\s*[\d:.]+\s*([ap]m)?\s*$`)

// exactness returns a test that the column would keep a value as it is, where
// the server would round or cut without a word. It returns nil if the server
// keeps or refuses every value.
func (c column) exactness() func(value []byte) bool {
	const header = 4 // added to the modifiers of numeric and character types
	limited := c.modifier != noModifier
	secondDigits := min(int(c.modifier&0xffff), 6)
	switch {
	case c.oid == pgtype.NumericOID && limited:
		scale := int((c.modifier-header)&0x7ff^1024) - 1024 // eleven bits, signed
		return func(value []byte) bool { return withinScale(value, scale) }
	case c.oid == pgtype.Float4OID:
		return func(value []byte) bool { return sqldb.SurvivesFloat(value, 32) }
	case c.oid == pgtype.Float8OID:
		return func(value []byte) bool { return sqldb.SurvivesFloat(value, 64) }
	case c.oid == moneyOID:
		return func(value []byte) bool { return sqldb.FractionDigits(value) <= 2 }
	case c.oid == pgtype.VarcharOID && limited:
		return func(value []byte) bool { return utf8.RuneCount(value) <= int(c.modifier-header) }
	case c.oid == pgtype.NameOID:
		return func(value []byte) bool { return len(value) <= syntax.MaxName }
	case c.oid == pgtype.QCharOID:
		return func(value []byte) bool { return len(value) <= 1 }
	case c.oid == pgtype.TimeOID:
		return func(value []byte) bool { return timeOfDay.Match(value) && sqldb.FractionDigits(value) <= secondDigits }
	case c.oid == pgtype.TimetzOID, c.oid == pgtype.IntervalOID, c.oid == pgtype.TimestampOID, c.oid == pgtype.TimestamptzOID:
		return func(value []byte) bool { return sqldb.FractionDigits(value) <= secondDigits }
	}
	return nil
}

func withinScale(number []byte, scale int) bool {
	if scale >= 0 {
		return sqldb.FractionDigits(number) <= scale
	}
	whole, _, _ := bytes.Cut(bytes.TrimPrefix(number, []byte("-")), []byte("."))
	rounded := whole[max(0, len(whole)+scale):]
	return sqldb.FractionDigits(number) == 0 && len(bytes.Trim(rounded, "0")) == 0
}
