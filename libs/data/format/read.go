package format

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Read calls use with the rows of files that make one table. An error starts with the name of the file at fault.
//
// To read most files only once, a reader may guess the types from their first rows. If a later value breaks
// the guess, the rows end with an error, which use must return after undoing its work. Read then has the
// whole files inspected, and calls use a second and last time.
func (f *Format) Read(reader Reader, files []archive.File, options Options, use func(*Union) error) error {
	if f.RandomAccess {
		unpacked, closeAll, err := unpackToDisk(files)
		defer closeAll()
		if err != nil {
			return err
		}
		files = unpacked
	}
	err := readOnce(reader, files, options, use)
	if errors.Is(err, ErrGuessBroken) && !options.WholeFile {
		options.WholeFile = true
		return readOnce(reader, files, options, use)
	}
	return err
}

func readOnce(reader Reader, files []archive.File, options Options, use func(*Union) error) error {
	u := &Union{}
	firstMembers := map[string]*part{}
	for _, file := range files {
		table, err := inspect(reader, file, options)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		added := u.add(file, table)
		if file.Zip == "" || options.MixedMembers {
			continue
		}
		if first := firstMembers[file.Zip]; first == nil {
			firstMembers[file.Zip] = added
		} else if !added.hasColumnsOf(first) {
			return rows.Errorf("%s has other columns than %s, so one may be a control file and not data; "+
				"pick the files of a load with `member` (\"*\" takes all), or unpack the archive first", added.name, first.name)
		}
	}
	defer u.closeFile()
	return u.nameFileAtFault(use(u))
}

func inspect(reader Reader, file archive.File, options Options) (Table, error) {
	if options.FileColumn == "" {
		return reader.Inspect(file, options)
	}
	options.Declared = maps.Clone(options.Declared) // which the file must have
	maps.DeleteFunc(options.Declared, func(name string, _ rows.Type) bool { return strings.EqualFold(name, options.FileColumn) })
	table, err := reader.Inspect(file, options)
	if err != nil {
		return nil, err
	}
	return withFileColumn(table, options.FileColumn, file.ShortName)
}

// unpackToDisk gives each file random access. The temporary files have no names, so a process that is killed leaves none.
func unpackToDisk(files []archive.File) (unpacked []archive.File, closeAll func(), _ error) {
	var temporaries []*os.File
	closeAll = func() {
		for _, temporary := range temporaries {
			_ = temporary.Close() // nothing that must last was written
		}
	}
	for _, file := range files {
		if file.Plain != nil {
			unpacked = append(unpacked, file)
			continue
		}
		temporary, err := os.CreateTemp("", "sluice-unpacked-")
		if err != nil {
			return nil, closeAll, err
		}
		temporaries = append(temporaries, temporary)
		if err := os.Remove(temporary.Name()); err != nil {
			return nil, closeAll, err
		}
		size, err := copyContent(temporary, file)
		if err != nil {
			return nil, closeAll, fmt.Errorf("%s: %w", file.Name, err)
		}
		plain := archive.Plain(file.Name, io.NewSectionReader(temporary, 0, size))
		plain.ShortName = file.ShortName
		plain.Zip = file.Zip
		unpacked = append(unpacked, plain)
	}
	return unpacked, closeAll, nil
}

func copyContent(out io.Writer, file archive.File) (int64, error) {
	content, err := file.Open()
	if err != nil {
		return 0, err
	}
	defer content.Close()
	return io.Copy(out, content)
}
