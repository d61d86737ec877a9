package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const (
	tm1Slices   = 100
	tm1Measures = 10
)

func tm1URI() string { return "tm1://admin:apple@" + address(tm1Port) + "?ssl=false" }

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// startTM1 serves a full cube of that many products, and an empty one to copy it into. It returns the sum of the cells.
func startTM1(products int) (total float64) {
	type object = map[string]any
	dimension := func(prefix string, n int) object {
		return object{"elements": numbered(prefix, n), "children": object{"All": numbered(prefix, n)}}
	}
	var cells, pairs [][]any
	for i := range tm1Slices * products * tm1Measures {
		value := float64(i%9973) + 0.25
		total += value
		cells = append(cells, []any{fmt.Sprint("P", i/tm1Measures/products), fmt.Sprint("K", i/tm1Measures%products), fmt.Sprint("M", i%tm1Measures), value})
	}
	for i := range products {
		pairs = append(pairs, []any{fmt.Sprint("K", i), "Article", fmt.Sprint("A", products-1-i)})
	}
	bench.Check(os.WriteFile("model.json", bench.Must(json.Marshal(object{
		"dimensions": object{
			"Period": dimension("P", tm1Slices), "Product": dimension("K", products), "Article": dimension("A", products),
			"Measure": dimension("M", tm1Measures), "Field": object{"strings": []string{"Article"}},
		},
		"cubes": object{
			"Source":   object{"dimensions": []string{"Period", "Product", "Measure"}, "cells": cells},
			"Target":   object{"dimensions": []string{"Period", "Article", "Measure"}},
			"Articles": object{"dimensions": []string{"Product", "Field"}, "cells": pairs},
		},
	})), 0o600))
	bench.Start("sluice-sim-tm1", nil, filepath.Join(os.Getenv("PEERS_SLUICE_BIN"), "sluice-sim"), "tm1", "--addr", address(tm1Port), "--model", "model.json")
	bench.Await("sluice-sim", 50*time.Millisecond, 10*time.Minute, func() bool { return isListening(tm1Port) })
	return total
}

func targetTotal() float64 {
	const query = `{"MDX": "SELECT {[Period].[All]} ON 0 FROM [Target] WHERE ([Article].[All], [Measure].[All])"}`
	response, err := http.Post("http://admin:apple@"+address(tm1Port)+"/api/v1/ExecuteMDX?$expand=Cells", "application/json", strings.NewReader(query))
	bench.Check(err)
	defer response.Body.Close()
	var result struct{ Cells [1]struct{ Value float64 } }
	bench.Check(json.NewDecoder(response.Body).Decode(&result))
	return result.Cells[0].Value
}

const cubeCopy = `tasks:
  copy:
    type: tm1.copy
    tm1_connection: tm1
    param_set_mdx_list: ["{[Period].[All].Children}"]
    data_mdx_template: >
      SELECT {[Measure].[All].Children} ON 0, NON EMPTY {[Product].[All].Children} ON 1 FROM [Source] WHERE ([Period].[$Period])
    mapping_steps:
      - method: map_and_replace
        mapping_mdx: SELECT {[Field].[Article]} ON 0, {[Product].[All].Children} ON 1 FROM [Articles]
        mapping_dimensions: {Product: Value}
        include_mapped_in_join: true
      - {method: basic_reshaping, column_relabel_map: {Product: Article}}
    target_cube_name: Target
    target_clear_set_mdx_list: ["{[Period].[All]}"]
`

// tm1Copy times a copy between two cubes of the simulator, in slices and through a mapping.
func tm1Copy() bench.Workload {
	const name = "tm1-copy"
	var starting sync.Once
	var total float64
	return bench.Workload{Figures: []bench.Figure{{Name: name, Unit: "cells/s"}, {Name: name + ":memory", Unit: "MiB"}}, N: 1_000_000, Measure: func(n int) []float64 {
		pid, products := serving("tm1-slicer", slicerPort), max(n/tm1Slices/tm1Measures, 1)
		starting.Do(func() { total = startTM1(products) })
		deploy(name, cubeCopy)
		ms := bench.Millis(func() { runOne(name, "{}", 2*tm1Slices+3) })
		if got := targetTotal(); got != total {
			bench.Fatal("the target adds up to %v, and the source to %v", got, total)
		}
		return []float64{float64(tm1Slices*products*tm1Measures) / ms * 1000, peakMiB(pid)}
	}}
}
