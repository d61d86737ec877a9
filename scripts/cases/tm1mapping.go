package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	slicing "github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
)

func init() { formats = append(formats, format{isMappingFile, runMappingFile}) }

// A mappingCase takes a table through the stages of a TM1 task's slice.
type mappingCase struct {
	ID      string
	Input   orderedObject
	Where   orderedObject
	Steps   []orderedObject `json:"mapping_steps"`
	Shared  orderedObject   `json:"shared_mapping"`
	Options struct {
		Insensitive bool `json:"case_and_space_insensitive_inputs"`
	}
	Redimension struct {
		Source  orderedObject     `json:"source_dim_mapping"`
		Related map[string]string `json:"related_dimensions"`
		Target  orderedObject     `json:"target_dim_mapping"`
	}
	Check *struct {
		Leaves     map[string][]any
		Fallbacks  map[string]string `json:"fallback_elements"`
		Dimensions []string          `json:"dimensions_to_check"`
		Raise      bool              `json:"raise_error_if_missing_found"`
	}
	Cast *struct {
		Dimension string                     `json:"measure_dimension"`
		Types     map[string]tm1.ElementType `json:"measure_types"`
	}
	Write *struct {
		Dimensions []string `json:"cube_dimensions"`
		Sum        bool     `json:"sum_numeric_duplicates"`
	}
	Expected, Recommended orderedObject
}

// orderedObject is a JSON object that keeps the order of its keys. Its Dict is nil if it is left out.
type orderedObject struct{ *template.Dict }

func (o *orderedObject) UnmarshalJSON(document []byte) error {
	value, err := template.FromJSON(document)
	o.Dict, _ = value.(*template.Dict)
	return err
}

func isMappingFile(document []byte) bool {
	var file struct {
		Cases []struct {
			Input struct{ Columns, Rows json.RawMessage }
		}
	}
	if err := json.Unmarshal(document, &file); err != nil || len(file.Cases) == 0 {
		return false
	}
	return file.Cases[0].Input.Columns != nil && file.Cases[0].Input.Rows != nil
}

func runMappingFile(document []byte, report func(id string, outcome error)) error {
	var file struct{ Cases []mappingCase }
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	}
	for _, c := range file.Cases {
		report(c.ID, c.evaluate())
	}
	return nil
}

func (c *mappingCase) evaluate() error {
	wanted := c.Recommended
	if wanted.Dict == nil {
		wanted = c.Expected
	}
	if wanted.Dict == nil || c.Input.Dict == nil {
		return errors.New("it needs an input and what is expected")
	}
	got, stage, err := c.run()
	if failure, fails := wanted.Get("error"); fails {
		if err == nil {
			return fmt.Errorf("it gave %v, and should fail", c.lines(got))
		}
		return checkFailure(failure, stage, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", stage, err)
	}
	want, err := slicing.Inline(wanted.Dict)
	if err != nil {
		return err
	} else if !slices.Equal(c.lines(got), c.lines(want)) {
		return fmt.Errorf("it gave %q, not %q", c.lines(got), c.lines(want))
	}
	return nil
}

// lines formats a table for comparing. A name is text whatever it looks like. Its letter case and spaces
// count, but not in a cube, nor where the case expects that Bedrock's insensitive option has removed them.
func (c *mappingCase) lines(table *slicing.Table) []string {
	squeezed := c.Options.Insensitive && c.Recommended.Dict == nil
	lines := []string{strings.Join(table.Names(), "|")}
	if squeezed {
		lines[0] = tm1.Fold(lines[0])
	}
	for row := range table.Rows {
		var fields []string
		for _, column := range table.Columns {
			value := column.At(row)
			isName := tm1.Fold(column.Name) != "value"
			switch {
			case value.Kind == tm1.Null:
				fields = append(fields, "null")
			case isName && (squeezed || c.Write != nil):
				fields = append(fields, "'"+tm1.Fold(value.String()))
			case value.Kind == tm1.Number:
				fields = append(fields, map[bool]string{true: "'"}[isName]+slicing.Number(value.Number).String())
			default:
				fields = append(fields, "'"+value.Text)
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	if c.Write != nil {
		slices.Sort(lines[1:])
	}
	return lines
}

// run also returns the last stage that it began.
func (c *mappingCase) run() (table *slicing.Table, stage string, err error) {
	table, err = slicing.Inline(c.Input.Dict)
	if err != nil {
		return nil, "input", err
	}
	stages := []struct {
		name  string
		apply func(*slicing.Table) (*slicing.Table, error)
	}{{"where", c.where}, {"mapping_steps", c.mappingSteps}, {"redimension", c.redimension}, {"check", c.check}, {"cast", c.cast}, {"write", c.write}}
	for _, stage := range stages {
		table, err = stage.apply(table)
		if err != nil {
			return nil, stage.name, err
		}
	}
	return table, "", nil
}

func applyAll(table *slicing.Table, steps []slicing.Step) (_ *slicing.Table, err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		table, err = steps[i].Apply(table, nil, &slicing.Counts{})
	}
	return table, err
}

func (c *mappingCase) where(table *slicing.Table) (*slicing.Table, error) {
	return applyAll(table, slicing.Redimension(nil, nil, c.Where.Dict))
}

func (c *mappingCase) redimension(table *slicing.Table) (*slicing.Table, error) {
	return applyAll(table, slicing.Redimension(c.Redimension.Source.Dict, c.Redimension.Related, c.Redimension.Target.Dict))
}

func (c *mappingCase) mappingSteps(table *slicing.Table) (*slicing.Table, error) {
	for _, written := range c.Steps {
		var step slicing.Step
		var given *slicing.Table
		var lookup *slicing.Lookup
		source, err := tm1spec.ParseMapping(written.Dict, &step.Step, nil, "")
		if err == nil && source.IsZero() && c.Shared.Dict != nil {
			source, err = tm1spec.ParseMapping(c.Shared.Dict, nil, nil, "")
		}
		if err == nil && source.Inline != nil {
			given, err = slicing.Inline(source.Inline)
			if err == nil {
				given, err = slicing.Prepare(given, &source)
			}
		}
		if err == nil && step.NeedsTable() {
			lookup, err = step.Lookup(given)
		}
		if err == nil {
			table, err = step.Apply(table, lookup, &slicing.Counts{})
		}
		if err != nil {
			return nil, err
		}
	}
	return table, nil
}

func (c *mappingCase) check(table *slicing.Table) (*slicing.Table, error) {
	if c.Check == nil {
		return table, nil
	}
	cube := &tm1.Cube{Name: c.ID}
	for _, name := range slices.Sorted(maps.Keys(c.Check.Leaves)) {
		d := tm1.Dimension{Name: name}
		for _, leaf := range c.Check.Leaves[name] {
			d.Elements = append(d.Elements, tm1.Element{Name: fmt.Sprint(leaf), Type: tm1.Numeric})
		}
		if len(c.Check.Dimensions) == 0 || slices.Contains(c.Check.Dimensions, name) {
			cube.Dimensions = append(cube.Dimensions, d)
		}
	}
	return slicing.NewTarget(cube).Check(table, slicing.Checks{Drop: true, Raise: c.Check.Raise, Fallbacks: c.Check.Fallbacks}, &slicing.Counts{})
}

func (c *mappingCase) cast(table *slicing.Table) (*slicing.Table, error) {
	if c.Cast == nil {
		return table, nil
	}
	measures := tm1.Dimension{Name: c.Cast.Dimension}
	for name, kind := range c.Cast.Types {
		measures.Elements = append(measures.Elements, tm1.Element{Name: name, Type: kind})
	}
	return slicing.NewTarget(&tm1.Cube{Name: c.ID, Dimensions: []tm1.Dimension{measures}}).Cast(table, slicing.Notation{})
}

// write makes up a cube that has every element of the table.
func (c *mappingCase) write(table *slicing.Table) (*slicing.Table, error) {
	if c.Write == nil {
		return table, nil
	}
	cube := &tm1.Cube{Name: c.ID}
	for _, name := range c.Write.Dimensions {
		d := tm1.Dimension{Name: name}
		for row, i := 0, table.Find(name); row < table.Rows && i >= 0; row++ {
			if name := table.Columns[i].At(row).String(); name != "" {
				d.Elements = append(d.Elements, tm1.Element{Name: name, Type: tm1.Numeric})
			}
		}
		cube.Dimensions = append(cube.Dimensions, d)
	}
	cells, err := slicing.NewTarget(cube).Cells(c.typed(table), slicing.Strings("").OrLast(c.Write.Sum), &slicing.Counts{})
	if err != nil {
		return nil, err
	}
	result := slicing.NewBuilder(append(cube.DimensionNames(), slicing.ValueColumn))
	for i, value := range cells.Values {
		for position, element := range cells.At(i) {
			result.Add(position, slicing.Text(cube.Dimensions[position].Elements[element].Name))
		}
		result.Add(len(cube.Dimensions), value)
		result.Rows++
	}
	return &result.Table, nil
}

// typed stands in for the cube's measures, which a task always casts by and a case may not give:
// a cell is numeric if several rows address it and all their values read as numbers.
func (c *mappingCase) typed(table *slicing.Table) *slicing.Table {
	at := table.Find(slicing.ValueColumn)
	if c.Cast != nil || at < 0 {
		return table
	}
	byCell, given := map[string][]int{}, table.Columns[at]
	for row := range table.Rows {
		var names []string
		for _, name := range c.Write.Dimensions {
			if i := table.Find(name); i >= 0 {
				names = append(names, tm1.Fold(table.Columns[i].At(row).String()))
			}
		}
		cell := strings.Join(names, "\n")
		byCell[cell] = append(byCell[cell], row)
	}
	values := slicing.Column{Name: given.Name, Values: make([]tm1.Value, table.Rows), Codes: make([]int32, table.Rows)}
	for _, rows := range byCell {
		isNumeric := len(rows) > 1 && !slices.ContainsFunc(rows, func(row int) bool { return slicing.ParseValue(given.At(row).String()).Kind != tm1.Number })
		for _, row := range rows {
			values.Values[row] = given.At(row)
			values.Codes[row] = int32(row)
			if isNumeric {
				values.Values[row] = slicing.ParseValue(given.At(row).String())
			}
		}
	}
	return &slicing.Table{Columns: slices.Replace(slices.Clone(table.Columns), at, at+1, values), Rows: table.Rows}
}
