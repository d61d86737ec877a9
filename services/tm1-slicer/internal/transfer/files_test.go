package transfer_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/s3test"
)

func TestFilesMayBeInABucket(t *testing.T) {
	w := newWorld(t)
	s3 := s3test.Start(t)
	s3.Put(map[string]string{
		"my out/Stock_Jan.csv": "stale", "my out/old/a.csv": "not a slice", "my output.csv": "beside the folder", "map.csv": "Depot,New\nOslo,South\n",
	})
	export := fmt.Sprintf("type: tm1.to_csv, target_csv_output_dir: %q, ", s3.URL("my%20out")) + months + stock
	w.equal(w.run(export).Files, "[{Stock_Jan.csv 2} {Stock_Feb.csv 1} {Stock_Mar.csv 1}]")
	w.run(fmt.Sprintf("type: tm1.from_csv, source_directory: %q, ", s3.URL("my%20out/")) + intoPlan)
	w.expect("Plan", copied...)

	w.run(fmt.Sprintf(`type: tm1.from_csv, source_csv_file_path: %q, %s mapping_steps: [{method: map_and_replace,
		mapping_csv_file_path: %q, mapping_dimensions: {Depot: New}, include_mapped_in_join: true}]`, s3.URL("my%20out/Stock_Feb.csv"), intoPlan, s3.URL("map.csv")))
	w.expect("Plan", "Actual Feb South Crates 5.5", budget)

	w.run(export + "mapping_steps: [{method: basic_reshaping, filter_condition: {Period: Jan}}]")
	w.equal(len(s3.Keys()), "4") // the files of the two empty slices are gone
	w.refuses(fmt.Sprintf("type: tm1.from_csv, source_csv_file_path: %q, ", s3.URL("no.csv"))+intoPlan, "file does not exist")
	w.refuses(`type: tm1.to_csv, target_csv_output_dir: "gs://b/out", `+months+stock, "gs:// is not supported")
}

func TestFilesMayBePacked(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	w.run(fmt.Sprintf("type: tm1.to_csv, target_csv_output_dir: %q, ", dir) + months + stock)
	plain := filepath.Join(dir, "Stock_Feb.csv")
	content, err := os.ReadFile(plain)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(content)
	if err := errors.Join(err, packer.Close(), os.WriteFile(plain+".gz", packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	fromFolder := fmt.Sprintf("type: tm1.from_csv, source_directory: %q, ", dir) + intoPlan
	w.refuses(fromFolder, "has both Stock_Feb.csv and Stock_Feb.csv.gz")
	if err := os.Remove(plain); err != nil {
		t.Fatal(err)
	}
	w.run(fromFolder)
	w.expect("Plan", copied...)

	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	w.run(fmt.Sprintf("type: tm1.from_csv, source_csv_file_path: %q, ", server.URL+"/Stock_Feb.csv.gz") + intoPlan)
	w.expect("Plan", "Actual Feb Oslo Crates 5.5", budget)
}
