package workflow

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Operators is what a workflow may use.
type Operators struct {
	operator.Catalogue
	// Problems are those of the operators that the Catalogue lacks.
	Problems Problems
	// Metadata lists the files that describe operators, as problems name them.
	Metadata []string
}

// Operators reads the operators folder that is nearest to the project: in it, or above it.
func (p Project) Operators() Operators { return operatorCache{}.nearest(p, ".") }

// operatorCache reads each operators folder once. Its key is the folder above, from the project's.
type operatorCache map[string]*Operators

// nearest finds the operators of the workflows in dir. On a disk it climbs out of the project, so
// that one file can be run alone, but not into a folder such as /tmp, where anyone may put code.
func (c operatorCache) nearest(p Project, dir string) Operators {
	for {
		if found := c.inFolder(p, dir); found != nil {
			return *found
		}
		above := path.Join(dir, "..")
		if !fs.ValidPath(above) && !p.mayClimbFrom(dir) {
			return Operators{}
		}
		dir = above
	}
}

// mayClimbFrom reports whether the folder above dir, which is outside the project, may be searched.
func (p Project) mayClimbFrom(dir string) bool {
	at := filepath.Join(p.Root.Path, dir)
	isOnDisk := p.Root.Bundle == "" && filepath.IsAbs(at)
	return isOnDisk && at != filepath.Dir(at) && !isWorldWritable(filepath.Dir(at))
}

func isWorldWritable(dir string) bool {
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&0o002 != 0
}

// inFolder returns nil if dir has no operators folder, or one that describes none.
func (c operatorCache) inFolder(p Project, dir string) *Operators {
	if known, ok := c[dir]; ok {
		return known
	}
	c[dir] = nil
	name := path.Join(dir, operator.FolderName)
	where := record.Folder{Bundle: p.Root.Bundle, Path: path.Join(p.Root.Path, name)}
	files, err := fs.Sub(p.Files, name)
	if err != nil {
		files = os.DirFS(where.Path)
	}
	if info, err := fs.Stat(files, "."); err != nil || !info.IsDir() {
		return nil
	}
	folder := operator.Read(files, where, Ignored)
	if len(folder.Metadata) == 0 {
		return nil
	}
	found := &Operators{Catalogue: folder.Operators}
	for _, problem := range folder.Problems {
		found.Problems.Add(Place{File: p.label(path.Join(name, problem.File)), Line: problem.Line, Column: problem.Column}, "%s", problem.Message)
	}
	for _, file := range folder.Metadata {
		found.Metadata = append(found.Metadata, p.label(path.Join(name, file)))
	}
	c[dir] = found
	return found
}

// merge adds a folder's operators. Of two with one name, the catalogue shows the first.
func (o *Operators) merge(other *Operators) {
	if other == nil {
		return
	}
	for _, added := range other.Catalogue {
		if o.Named(added.Name) == nil {
			o.Catalogue = append(o.Catalogue, added)
		}
	}
	o.Problems = append(o.Problems, other.Problems...)
	o.Metadata = append(o.Metadata, other.Metadata...)
}
