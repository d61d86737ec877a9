//go:build cluster

package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

func testFiles(t trial) {
	for range 3 {
		t.succeeds(t.trigger("files"), "load", `"row_count":12`, "read", `"from Python: 3"`, "table", `"row_count":2`, "length", "400000",
			"fetch", `"uri":"s3://artifacts/runs/`, "export", `/work/out/frame.txt"`)
	}
	mail := getJSON[struct {
		Attachments []struct{ FileName, PartID string }
	}](t.url("mailpit") + "/api/v1/message/latest")
	var files []string
	for _, file := range mail.Attachments {
		files = append(files, file.FileName+": "+string(page(t.url("mailpit")+"/api/v1/message/latest/part/"+file.PartID)))
	}
	if want := []string{"rows.csv: n\n1\n2\n", "a note, 100%.txt: from Python", "frame.txt: n\n1\n2\n"}; !slices.Equal(files, want) {
		t.Errorf("the mail has %q", files)
	}
}

func testCubes(t trial) {
	t.succeeds(t.trigger("cubes"), "show", `"1400.5 1500 1600"`)
	run := t.trigger("cubes")
	t.succeeds(run, "show", `"2801 3000 3200"`)
	// New processes have no copy of the mark that the numbers were added.
	for _, name := range []string{"tm1-slicer-0", "tm1-slicer-1"} {
		t.process(name).stop(syscall.SIGKILL, waitLimit)
		t.revive(name)
		if left := must(os.ReadDir(t.path("tmp", name))); len(left) != 1 {
			t.Errorf("a killed slicer's copies stay: %v", left)
		}
	}
	must(t.sluice("clear", run, "load"))
	t.eventually("adding again is refused", func() bool {
		logs, _ := t.sluice("logs", run, "load")
		return strings.Contains(logs, "would add them again")
	})
}

func testArtifacts(t trial) {
	test := exec.Command("go", "test", "-count=1", root+"/libs/platform/artifact", "-rapid.checks=25")
	test.Env = append(os.Environ(), "SLUICE_TEST_S3="+t.s3URL("/tests"))
	if _, err := output(test); err != nil {
		t.Error(err)
	}
}

func testS3Outage(t trial) {
	dir := t.TempDir()
	run := t.trigger("held", "--param", "dir="+dir)
	t.eventually("the task begins", func() bool { _, err := os.Stat(dir + "/log"); return err == nil })
	t.process("s3").stop(syscall.SIGKILL, waitLimit)
	check(os.WriteFile(dir+"/go", nil, 0o600))
	check(t.launch(t.process("s3")))
	t.succeeds(run, "after", `"kept"`)
}
