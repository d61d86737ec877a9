package archive

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAnArchiveUnpacksOnlyUpToItsLimit(t *testing.T) {
	table := strings.Repeat("a,b\n", 250)
	var gzipped, zipped bytes.Buffer
	packer := gzip.NewWriter(&gzipped)
	archive := zip.NewWriter(&zipped)
	for _, name := range []string{"a.csv", "b.csv"} {
		member, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(packer, member), table)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(packer.Close(), archive.Close()); err != nil {
		t.Fatal(err)
	}
	for name, packed := range map[string][]byte{"gzip": gzipped.Bytes(), "zip": zipped.Bytes()} {
		count := func(limit int) error {
			files, err := unpack(name, io.NewSectionReader(bytes.NewReader(packed), 0, int64(len(packed))), Selection{}, int64(limit))
			for i := 0; err == nil && i < len(files); i++ {
				_, err = contentOf(files[i])
			}
			return err
		}
		if err := count(2 * len(table)); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if err := count(2*len(table) - 1); err == nil || !strings.Contains(err.Error(), "unpacks to over 1999 bytes") {
			t.Errorf("%s past the limit: got %v", name, err)
		}
	}
}

func contentOf(file File) (string, error) {
	reader, err := file.Open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	return string(content), err
}
