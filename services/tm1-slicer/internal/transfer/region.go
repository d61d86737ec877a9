package transfer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A leafSet is an entry of a list of sets to clear, as the leaves at or below its elements.
type leafSet struct {
	dimension string
	leaves    []string
}

func (j *job) leafSets(ctx context.Context, client *tm1.Client, key string, codes []tasks.Code) (sets []leafSet, _ error) {
	for _, code := range codes {
		mdx, err := j.renderMDX(code)
		if err != nil {
			return nil, forKey(key, err)
		}
		tuples, err := client.Set(ctx, "{TM1FILTERBYLEVEL({TM1DRILLDOWNMEMBER({"+mdx+"\n}, ALL, RECURSIVE)}, 0)}")
		switch {
		case (err != nil || len(tuples) == 0) && strings.Contains(mdx, "[$"):
			return nil, refuse("%s: %s: the clear is done once for all slices, so it has no placeholders; give the set of all their elements", key, mdx)
		case err != nil:
			return nil, fmt.Errorf("%s: %s: %w", key, mdx, err)
		case len(tuples) == 0:
			return nil, refuse("%s: %s has no element", key, mdx)
		case len(tuples[0]) != 1:
			return nil, refuse("%s: %s is not a set of one dimension", key, mdx)
		}
		set := leafSet{dimension: tuples[0][0].Dimension}
		if slices.ContainsFunc(sets, func(other leafSet) bool { return other.dimension == set.dimension }) {
			return nil, refuse("%s: two sets are of %s; make them one", key, set.dimension)
		}
		for _, tuple := range tuples {
			set.leaves = append(set.leaves, tuple[0].Name)
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// regionOf builds a region from the sets that belong to the cube's dimensions. It fails if there are sets but none
// belongs, since the region would then be the whole cube.
func regionOf(cube *tm1.Cube, sets []leafSet) (tm1.Region, error) {
	region, target := tm1.Region{}, mapping.NewTarget(cube)
	for _, set := range sets {
		position := cube.Position(set.dimension)
		if position < 0 {
			continue
		}
		var leaves []int32
		for _, name := range set.leaves {
			leaves = append(leaves, target.Element(position, name))
			if leaves[len(leaves)-1] < 0 {
				return nil, refuse("%q is not in the default hierarchy of %s", name, set.dimension)
			}
		}
		slices.Sort(leaves)
		region[position] = slices.Compact(leaves)
	}
	if len(sets) > 0 && len(region) == 0 {
		return nil, refuse("%s is no dimension of %s%s", sets[0].dimension, cube.Name, tasks.SuggestOrList(sets[0].dimension, cube.DimensionNames()))
	}
	return region, nil
}

// regionMask tells, by dimension and element, which are in the region.
func regionMask(cube *tm1.Cube, region tm1.Region) (inside [][]bool) {
	for position, d := range cube.Dimensions {
		own := make([]bool, len(d.Elements))
		leaves, limited := region[position]
		for i, e := range d.Elements {
			own[i] = !limited && e.Type != tm1.Consolidated
		}
		for _, leaf := range leaves {
			own[leaf] = true
		}
		inside = append(inside, own)
	}
	return inside
}

// inRegion reports whether a cell is in a region, given its mask. A nil mask is an empty region.
func inRegion(inside [][]bool, elements []int32) bool {
	for position, own := range inside {
		if !own[elements[position]] {
			return false
		}
	}
	return inside != nil
}

func (c *cube) describeRegion() string {
	const mostNamed = 24
	var parts []string
	for position, d := range c.Cube.Dimensions {
		leaves, limited := c.Region[position]
		if !limited {
			continue
		}
		var names []string
		for _, leaf := range leaves[:min(len(leaves), mostNamed)] {
			names = append(names, d.Elements[leaf].Name)
		}
		if len(leaves) > mostNamed {
			names = append(names, "… ("+texttable.Count(len(leaves), "element")+")")
		}
		parts = append(parts, d.Name+" is "+strings.Join(names, ", "))
	}
	if parts == nil {
		return "all of " + c.Cube.Name
	}
	return c.Cube.Name + " where " + strings.Join(parts, "; and ")
}
