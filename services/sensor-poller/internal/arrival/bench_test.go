package arrival

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// BenchmarkOldFiles sets a check, without its two messages, beside a bare listing of the same folder.
func BenchmarkOldFiles(b *testing.B) {
	const files = 100_000
	dir := b.TempDir()
	for i := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("claims-%07d.csv", i)), nil, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("listing", func(b *testing.B) {
		for b.Loop() {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if _, err := entry.Info(); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("check", func(b *testing.B) {
		attempt := &worker.Attempt{Log: worker.NewLog(func(string) {})}
		check := &events.FileCheck{Files: events.WatchedFiles{Path: dir + "/*.csv"}}
		t := tracker{ledger: map[string]*entry{}}
		t.apply(t.compare(list(b.Context(), attempt, check), 0))
		for b.Loop() {
			found := list(b.Context(), attempt, check)
			if changed := t.compare(found, 0); len(found.files) != files || len(changed.arrived) > 0 {
				b.Fatalf("%d of %d files are new: %s", len(changed.arrived), len(found.files), found.failure)
			}
		}
	})
}
