package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/services/gateway/internal/yamledit"
)

func draftOf(t *testing.T, text string) draft {
	t.Helper()
	document, err := yamledit.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return draft{document}
}

func TestRenamingChangesReferencesAndNothingElse(t *testing.T) {
	const written = `defaults:
  env:
    A: x {{ tasks.NAME.output }}
tasks:
  pick:
    choose: [NAME, other]
  maybe:
    choose: "{{ 'NAME' if params.step == 'load' else 'NAME' }}"
  NAME:
    type: noop
  other:
    needs:
      - NAME # first
      - pick
    if: tasks.NAME.output and params.tasks.load
    command: python -m tasks.load {{ tasks['NAME'].output }} {{ ti.xcom_pull(task_ids='NAME') }} {{ tasks.loader }}
  sensor:
    needs: NAME
    until: row.n > tasks.NAME.output
`
	d := draftOf(t, strings.ReplaceAll(written, "NAME", "load"))
	if err := d.rename("load", "fetch"); err != nil || d.String() != strings.ReplaceAll(written, "NAME", "fetch") {
		t.Errorf("%v\n%s", err, d)
	}
}

func TestConnectingKeepsTheCommentsOfNeeds(t *testing.T) {
	const written = "tasks:\n  a: {}\n  b: {}\n  c:\n    needs:\n      # Why.\n      - a # the feed\n"
	d := draftOf(t, written)
	if err := d.connect("b", "c"); err != nil || d.String() != written+"      - b\n" {
		t.Errorf("%v\n%s", err, d)
	}
}

func TestAListThatIsEditedStaysAList(t *testing.T) {
	for _, list := range []string{" [SELECT 1, SELECT 2]", "\n      - SELECT 1"} {
		written := "tasks:\n  a:\n    type: tm1.copy\n    data_mdx:" + list + "\n"
		d := draftOf(t, written)
		form := d.formOf("a", nil)
		for _, s := range slices.Concat(form.Main, form.More) {
			if err := d.apply(s, strings.Replace(s.Value, "SELECT 1", "SELECT 3", 1)); err != nil {
				t.Fatal(err)
			}
		}
		if d.String() != strings.Replace(written, "SELECT 1", "SELECT 3", 1) {
			t.Errorf("it became\n%s", d)
		}
	}
}

func TestAFormShowsAtOnceWhatItsTaskCannotDoWithout(t *testing.T) {
	for kind, key := range map[string]string{"tm1.copy": "data_mdx_template", "tm1.from_csv": "source_directory", "tm1.from_sql": "sql_query", "email": "html"} {
		form := draftOf(t, "tasks: {a: {type: "+kind+"}}").formOf("a", nil)
		if !slices.ContainsFunc(form.Main, func(s setting) bool { return s.Label == key }) {
			t.Errorf("%s hides %s", kind, key)
		}
	}
}

func TestATemplateWithoutQuotesIsNotRewrittenAsAMapping(t *testing.T) {
	for _, typed := range []string{"DAY: {{ ds }}", "[a, {{ ds }}]"} {
		if _, err := (setting{takes: asMapping}).read(typed); err == nil {
			t.Errorf("%s is taken", typed)
		}
	}
}
