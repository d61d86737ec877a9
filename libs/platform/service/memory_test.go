package service

import "testing"

func TestTheHeapGrowsMostWhenItIsSmallAndBusy(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		what string
		live uint64
		rate float64
		want int
	}{
		{"small and idle", 6*mib - 1, 0, 100},
		{"small and busy", 10*mib - 1, 1000 * mib, 320},
		{"middling and busy", 22*mib - 1, 1000 * mib, 100},
		{"tiny and busy", mib, 1000 * mib, maxGrowth},
		{"large and busy", 300 * mib, 1000 * mib, minGrowth},
	} {
		if got := growth(c.live, c.rate); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.what, got, c.want)
		}
	}
}
