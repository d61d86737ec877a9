package tasks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
)

const vendorFile = `{"name": "a*.csv", "size": 1, "uri": "sftp://host/~/out/a%2A.csv", "connection": "vendor", "path": "out/a*.csv", "version": `

// renderSource renders a load's `source`. What lies under `outside` comes from a caller.
func renderSource(t *testing.T, source string) string {
	t.Helper()
	names, err := template.FromJSON([]byte(`{
		"event": {"data": {"file": ` + vendorFile + `"v1"}}}, "found": ` + vendorFile + `"v2"}, "star": "*", "up": "../x", "nothing": "",
		"outside": {"file": ` + vendorFile + `"v1"}, "name": "a.csv", "deep": "x/a.csv", "root": "/etc/a.csv", "id": "vendor"}}`))
	written, writtenErr := template.FromJSON([]byte(`{"source": ` + source + `}`))
	if err != nil || writtenErr != nil {
		t.Fatal(err, writtenErr)
	}
	c := &template.Context{Names: map[string]template.Value{}}
	for _, name := range names.(*template.Dict).Keys() {
		c.Names[name], _ = names.(*template.Dict).Get(name)
	}
	c.Provenance.Of = func(path []string) template.Origin {
		if path[0] == "outside" {
			return template.Outside
		}
		return template.Trusted
	}
	var spec csvspec.Load
	if err := tasks.Of[csvspec.Load]().Render(&spec, written.(*template.Dict), c, "/flows"); err != nil {
		return err.Error()
	}
	return fmt.Sprint(spec.Source)
}

func TestAPathMayBeOnAConnection(t *testing.T) {
	on := func(path string) string { return `{"connection": "vendor", "path": "` + path + `"}` }
	for source, want := range map[string]string{
		on("out/*.csv"):                                   "[{vendor out/*.csv  false}]",
		`[` + on("/a.csv") + `, "b.csv"]`:                 "[{vendor /a.csv  false} { /flows/b.csv  false}]",
		on("out/{{ star }}*"):                             `[{vendor out/\**  false}]`,
		on("out/{{ outside.deep }}"):                      "[{vendor out/x/a.csv  false}]",
		on("claims-{{ outside.name }}"):                   "[{vendor claims-a.csv  false}]",
		on("{{ outside.name | raw }}"):                    "[{vendor a.csv  false}]",
		`"{{ event.data.file }}"`:                         `[{vendor out/a\*.csv v1 true}]`,
		`"{{ [found] }}"`:                                 `[{vendor out/a\*.csv v2 false}]`,
		on("out/{{ up }}"):                                "may leave its folder",
		on("{{ nothing }}"):                               "the path is empty",
		on("{{ outside.name }}"):                          "cannot choose any file of the connection",
		on("{{ outside.root }}"):                          "cannot choose any file of the connection",
		on("/{{ outside.name }}"):                         "cannot choose any file of the connection",
		on("bucket-{{ outside.deep }}"):                   "cannot choose any file of the connection",
		on("s3://{{ outside.name }}/a.csv"):               "cannot choose any file of the connection",
		`"{{ outside.file }}"`:                            "cannot choose a connection",
		`{"connection": "{{ outside.id }}", "path": "a"}`: "cannot choose a connection",
		`{"connection": "{{ nothing }}", "path": "/a"}`:   "the connection's id is empty",
		`{"connection": "vendor"}`:                        "expected a connection's id and a path",
		`{"connection": "vendor", "pth": "a"}`:            `unknown key "pth"; did you mean "path"?`,
	} {
		if got := renderSource(t, source); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}
