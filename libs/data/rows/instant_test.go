package rows

import "testing"

// FuzzReadInstant checks that the fast way takes nothing that the slow one refuses, or reads otherwise.
func FuzzReadInstant(f *testing.F) {
	for _, seed := range []string{
		"2026-03-04", "2024-02-29", "2026-02-29", "0000-01-01", "2026-13-01", "2026-03-04 10:20:30", "2026-03-04 24:00:00", "2026-03-04 10:20:60",
		"2026-03-04 10:20:30.", "2026-03-04 10:20:30.50", "2026-03-04 10:20:30.1234567891", "0001-01-01 00:00:00.000001-03:30", "2026-03-04 10:20:30+01", "2026-03-04 BC",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		got, form, ok := ReadInstant(value)
		if !ok {
			return
		}
		want, hasZone, isISO := parseISO(value)
		if !isISO || !got.Equal(want) || hasZone != (form == TimestampTZ) {
			t.Errorf("%q is read as the %s %v, want %v (ISO 8601: %t)", value, form, got, want, isISO)
		}
		if form != TimestampTZ && isInForm(value, form) && string(AppendTime(nil, want, form)) != string(value) {
			t.Errorf("%q is taken to be in the form of a %s", value, form)
		}
	})
}
