package postgres

import (
	"bytes"
	"context"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// money is the type whose text, and even whose scale, depends on the session's lc_monetary.
const money = "money"

// A moneyFormat is how a session writes and reads money.
type moneyFormat struct {
	scale int
	mark  []byte
}

var zeroOfMoney = regexp.MustCompile(`0(?:(\D+)(0+))?`)

// moneyFormatFor asks the server only if one of the columns needs it.
func (s *session) moneyFormatFor(ctx context.Context, columns []rows.Column) (moneyFormat, error) {
	if !slices.ContainsFunc(columns, func(c rows.Column) bool { return c.Native == money }) {
		return moneyFormat{}, nil
	}
	found, err := s.lookUp(ctx, "SELECT 0::money")
	if err != nil {
		return moneyFormat{}, err
	}
	parts := zeroOfMoney.FindStringSubmatch(found[0][0])
	return moneyFormat{scale: len(parts[2]), mark: []byte(parts[1])}, nil
}

// appendDecimal appends an amount such as ($1,234.50) as a [rows.Decimal].
func (f moneyFormat) appendDecimal(dst, amount []byte) []byte {
	if bytes.ContainsAny(amount, "-−(") {
		dst = append(dst, '-')
	}
	for _, c := range amount {
		if '0' <= c && c <= '9' {
			dst = append(dst, c)
		}
	}
	if f.scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-f.scale, '.')
}

// amount returns a [rows.Decimal] as the session reads it. ok is false if the server would round it.
func (f moneyFormat) amount(number []byte) (_ []byte, ok bool) {
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	return slices.Concat(whole, f.mark, fraction[:min(len(fraction), f.scale)]), rows.FractionDigits(number) <= f.scale
}
