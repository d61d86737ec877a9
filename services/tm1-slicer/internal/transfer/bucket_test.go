package transfer_test

import (
	"fmt"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/buckettest"
)

func TestFilesMayBeInABucket(t *testing.T) {
	w := newWorld(t)
	s3 := buckettest.Start(t, map[string]string{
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
	w.equal(len(s3.Objects()), "4") // the files of the two empty slices are gone
	w.refuses(fmt.Sprintf("type: tm1.from_csv, source_csv_file_path: %q, ", s3.URL("no.csv"))+intoPlan, "file does not exist")
	w.refuses(`type: tm1.to_csv, target_csv_output_dir: "gs://b/out", `+months+stock, "gs:// is not supported")
}
