// Turns the drivers' lines of JSON, on standard input, into one table that sets Sluice against the
// best peer and the bare limit.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const limits = "limits"

// limitOf names, for a workload, the figure that an orchestrator with no overhead would reach.
var limitOf = map[string]string{
	"chain": "hop", "fanout": "hop-rate-batched", "many": "hop-rate-batched",
	"csv-load": "csv-copy", "csv-export": "csv-copy-out", "table-copy": "pipe-copy",
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "limits-of" {
		fmt.Println(strings.Join(limitsOf(os.Args[2:]), " "))
		return
	}
	var results []bench.Result
	for decoder := json.NewDecoder(os.Stdin); decoder.More(); {
		var result bench.Result
		bench.Check(decoder.Decode(&result))
		results = append(results, result)
	}
	bench.Check(writeTable(os.Stdout, results))
	if path := os.Getenv("CHART"); path != "" {
		bench.Check(os.WriteFile(path, []byte(chart(results)), 0o644))
	}
}

// limitsOf lists, once each, the limits that the table needs for these workloads.
func limitsOf(workloads []string) (names []string) {
	for _, workload := range workloads {
		if name := limitOf[workload]; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// writeTable groups the results by workload, in the order in which they came.
func writeTable(out io.Writer, results []bench.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "workload\tsystem\tN\tresult\tagainst the best peer\tof the limit")
	var done []string
	for _, first := range results {
		if first.Peer == limits || slices.Contains(done, first.Workload) {
			continue
		}
		done = append(done, first.Workload)
		writeWorkload(table, first.Workload, results)
	}
	fmt.Fprintln(table)
	var listed []string
	for _, r := range results {
		if !slices.Contains(listed, r.Peer) {
			listed = append(listed, r.Peer)
			fmt.Fprintf(table, "%s: %s\n", r.Peer, r.Version)
		}
	}
	return table.Flush()
}

func writeWorkload(table io.Writer, workload string, results []bench.Result) {
	var rows []bench.Result
	var best, limit *bench.Result
	for _, r := range results {
		switch {
		case r.Peer == limits && r.Workload == limitOf[workload]:
			limit = &r
		case r.Peer != limits && r.Workload == workload:
			rows = append(rows, r)
			if !isSluice(r) && (best == nil || advantage(r, *best) > 1) {
				best = &r
			}
		}
	}
	if limit != nil {
		rows = append(rows, *limit)
	}
	for _, r := range rows {
		toPeer, toLimit := "-", "-"
		if isSluice(r) && best != nil {
			toPeer = fmt.Sprintf("%.2fx %s", advantage(r, *best), best.Peer)
		}
		if limit != nil {
			toLimit = fmt.Sprintf("%.1f%%", 100*advantage(r, *limit))
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%g %s\t%s\t%s\n", workload, r.Peer, r.N, r.Value, r.Unit, toPeer, toLimit)
	}
}

func isSluice(r bench.Result) bool { return strings.HasPrefix(r.Peer, "sluice") }

// advantage is how many times better a is than b: a rate is better high, and all else low.
func advantage(a, b bench.Result) float64 {
	if strings.HasSuffix(a.Unit, "/s") {
		return a.Value / b.Value
	}
	return b.Value / a.Value
}
