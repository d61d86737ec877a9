package template

import "testing"

func TestAJoinedValueStaysBelowTheAuthorsStart(t *testing.T) {
	fromOutside := Provenance{Of: func([]string) Origin { return Outside }}
	for _, start := range []string{"/srv/in/", "file:///srv/in/", "s3://own/in/", "https://own.example.test/in/"} {
		parsed, err := Parse("{{ '" + start + "' ~ name }}")
		if err != nil {
			t.Fatal(err)
		}
		if path, err := parsed.Path(fromOutside.Holding("name", "eu/a.csv")); path != start+"eu/a.csv" {
			t.Errorf("%s gives %s, %v", start, path, err)
		}
		if path, err := parsed.Path(fromOutside.Holding("name", "../../a.csv")); err == nil {
			t.Errorf("%s lets %s through", start, path)
		}
	}
}
