package inspect

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/all"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
)

// FormatNamed takes a name such as csv.
func FormatNamed(name string) (*format.Format, error) {
	var names []string
	for _, f := range all.Formats {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, fmt.Errorf("there is no format %q%s", name, tasks.SuggestOrList(name, names))
}

// signatures gives the format of a file whose name does not, by how it starts.
var signatures = map[string]string{"PAR1": "parquet", "PK\x03\x04": "excel", "\xd0\xcf\x11\xe0": "excel", "{": "json", "[{": "json", "[\n": "json"}

// FormatOf goes by the name of a file, or of those that it packs, and then by its first bytes. Any other file is taken for CSV.
func FormatOf(ctx context.Context, file location.File) (*format.Format, error) {
	anyFormat := &format.Format{FileFormat: &tasks.FileFormat{}}
	source, err := files.Open(ctx, anyFormat, []location.File{file}, files.OpenOptions{})
	if err != nil {
		return nil, err
	}
	defer source.Close()
	members := source.Members()
	for _, f := range all.Formats {
		isNamedSo := func(member archive.File) bool {
			return slices.Contains(f.Extensions, path.Ext(strings.TrimSuffix(strings.ToLower(member.ShortName), string(archive.Gzip))))
		}
		if slices.ContainsFunc(members, isNamedSo) {
			return f, nil
		}
	}
	content, err := members[0].Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, archive.MagicSize))
	if err != nil {
		return nil, err
	}
	for signature, name := range signatures {
		if bytes.HasPrefix(start, []byte(signature)) {
			return FormatNamed(name)
		}
	}
	return FormatNamed("csv")
}
