package scenario

import "testing"

func TestFileTasksGiveFilesThatLaterTasksCanTake(t *testing.T) {
	w := compile(t, `
tasks:
  copy: {type: file.copy, source: "s3://lake/in/a.csv?region=eu", to: work/}
  move: {type: file.move, source: "{{ tasks.copy.output }}", to: {connection: vendor, path: "done/{{ ds }}/"}}
  delete: {type: file.delete, source: ["{{ tasks.move.output }}", b.csv]}`)
	file, err := read(w, `
scenarios:
  - name: s
    date: 2026-01-02
    expect:
      tasks:
        copy: {output: {name: a.csv, path: work/a.csv}}
        move: {fields: {to: {connection: vendor, path: done/2026-01-02/}}, output: {connection: vendor, path: done/2026-01-02/a.csv}}
        delete: {output: {files: [{name: a.csv, connection: vendor}, {name: b.csv}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := Run(t.Context(), w, nil, file.Scenarios[0])
	if err != nil {
		t.Fatal(err)
	}
	if unmet := file.Scenarios[0].Check(outcome); len(unmet) > 0 {
		t.Error(unmet)
	}
}
