package infer

import (
	"math/big"
	"testing"
)

func FuzzNumbersKeepTheirValue(f *testing.F) {
	for _, seed := range []string{"-1.250", "1.5E+3", "00.5e-7", ".5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		formatted, _, ok := appendNumber(nil, []byte(text), '.')
		if !ok {
			return
		}
		got, valid := new(big.Rat).SetString(string(formatted))
		if want, plain := new(big.Rat).SetString(text); !valid || plain && got.Cmp(want) != 0 {
			t.Fatalf("%q was formatted as %q", text, formatted)
		}
	})
}
