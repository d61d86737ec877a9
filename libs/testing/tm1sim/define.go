package tm1sim

import (
	"errors"
	"net/http"
	"slices"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/olap"
)

func (s *Server) database() *olap.Database {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// redefine changes a copy of the database, so that requests under way keep theirs.
func (r *request) redefine(change func(db *olap.Database) error) {
	r.requireAdmin()
	r.mu.Lock()
	defer r.mu.Unlock()
	db := &olap.Database{Dimensions: slices.Clone(r.current.Dimensions), Cubes: slices.Clone(r.current.Cubes)}
	check(change(db))
	check(addProperties(db))
	r.current = db
}

// addProperties makes the cube that says, for each of the others, whether its changes are logged.
func addProperties(db *olap.Database) error {
	const name, cubeNames, logging = "}CubeProperties", "}Cubes", "LOGGING"
	old := db.Cube(name)
	db.Cubes = slices.DeleteFunc(db.Cubes, func(c *olap.Cube) bool { return c == old })
	db.Dimensions = slices.DeleteFunc(db.Dimensions, func(d dimension) bool { return d.Name == name || d.Name == cubeNames })
	names, properties := dimensionModel{Elements: []scalar{name}}, cubeModel{Dimensions: []scalar{cubeNames, name}}
	for _, cube := range db.Cubes {
		setting := "YES"
		if old != nil {
			if k, err := old.Locate([]string{cube.Name, logging}); err == nil {
				setting = old.Value(k).Text
			}
		}
		names.Elements = append(names.Elements, scalar(cube.Name))
		properties.Cells = append(properties.Cells, []scalar{scalar(cube.Name), logging, scalar(setting)})
	}
	return errors.Join(names.addTo(db, cubeNames), (&dimensionModel{Strings: []scalar{logging}}).addTo(db, name), properties.addTo(db, name))
}

func (r *request) createDimension() reply {
	var body struct {
		Name        string
		Hierarchies []struct {
			Elements []struct{ Name, Type scalar }
			Edges    []struct {
				ParentName, ComponentName scalar
				Weight                    float64
			}
		}
	}
	r.decode(&body)
	if len(body.Hierarchies) != 1 {
		refuse(http.StatusBadRequest, "a dimension of the simulator has one hierarchy")
	}
	m := dimensionModel{Weights: map[string]map[string]float64{}}
	for _, e := range body.Hierarchies[0].Elements {
		m.Elements = append(m.Elements, e.Name)
		if tm1.ElementType(e.Type) == tm1.String {
			m.Strings = append(m.Strings, e.Name)
		}
	}
	for _, edge := range body.Hierarchies[0].Edges {
		parent := string(edge.ParentName)
		if m.Weights[parent] == nil {
			m.Weights[parent] = map[string]float64{}
		}
		m.Children = append(m.Children, entry[[]scalar]{parent, []scalar{edge.ComponentName}})
		m.Weights[parent][string(edge.ComponentName)] = edge.Weight
	}
	r.redefine(func(db *olap.Database) error { return m.addTo(db, body.Name) })
	return reply{status: http.StatusCreated, body: r.body}
}

func (r *request) createCube() reply {
	var body struct {
		Name, Rules string
		Dimensions  []string `json:"Dimensions@odata.bind"`
	}
	r.decode(&body)
	if body.Rules != "" {
		refuse(http.StatusBadRequest, "the simulator calculates no rules")
	}
	var m cubeModel
	for _, address := range body.Dimensions {
		_, keys := splitPath(address)
		m.Dimensions = append(m.Dimensions, scalar(append(keys, "")[0]))
	}
	r.redefine(func(db *olap.Database) error { return m.addTo(db, body.Name) })
	return reply{status: http.StatusCreated, body: r.body}
}

func (r *request) deleteCube() reply {
	cube := r.cube()
	r.redefine(func(db *olap.Database) error {
		db.Cubes = slices.DeleteFunc(db.Cubes, func(c *olap.Cube) bool { return c == cube })
		return nil
	})
	return noContent
}

func (r *request) deleteDimension() reply {
	doomed := r.dimension()
	r.redefine(func(db *olap.Database) error {
		if slices.ContainsFunc(db.Cubes, func(c *olap.Cube) bool { return c.Position(doomed) >= 0 }) {
			return errors.New("DimensionIsBeingUsedByCube")
		}
		db.Dimensions = slices.DeleteFunc(db.Dimensions, func(d dimension) bool { return d == doomed })
		return nil
	})
	return noContent
}
