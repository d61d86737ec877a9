package mapping

import "slices"

// A Reason is why rows were left out.
type Reason string

// The reasons.
const (
	// Empty cells have nothing to write, or are to be left out.
	Empty        Reason = "empty"
	Consolidated Reason = "consolidated"
	RuleDerived  Reason = "rule_derived"
	// Repeated cells were in a query's result more than once.
	Repeated    Reason = "repeated"
	Filtered    Reason = "filtered"
	Unmapped    Reason = "unmapped"
	Missing     Reason = "missing_element"
	NotWritable Reason = "not_writable"
)

// Counts account for every row: those Read and Added are Dropped, Merged into others, or left to write.
type Counts struct {
	Read, Added, Merged int
	Dropped             map[Reason]int
	// Substituted counts the names that a fallback or a default stood in for.
	Substituted int
	// Examples has a few of the names for which rows were dropped.
	Examples []string `json:"-"`
}

// Drop counts rows that are left out.
func (c *Counts) Drop(reason Reason, rows int) {
	if rows > 0 && c.Dropped == nil {
		c.Dropped = map[Reason]int{}
	}
	if rows > 0 {
		c.Dropped[reason] += rows
	}
}

// Add counts those of another slice too.
func (c *Counts) Add(other Counts) {
	c.Read += other.Read
	c.Added += other.Added
	c.Merged += other.Merged
	c.Substituted += other.Substituted
	for reason, rows := range other.Dropped {
		c.Drop(reason, rows)
	}
}

// TotalDropped returns the number of rows dropped for any reason.
func (c *Counts) TotalDropped() (rows int) {
	for _, n := range c.Dropped {
		rows += n
	}
	return rows
}

// Left is the number of rows to write.
func (c *Counts) Left() int { return c.Read + c.Added - c.TotalDropped() - c.Merged }

func (c *Counts) addExample(example func() string) {
	const most = 10
	if len(c.Examples) < most {
		if text := example(); !slices.Contains(c.Examples, text) {
			c.Examples = append(c.Examples, text)
		}
	}
}
