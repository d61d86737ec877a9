package email

import (
	"context"
	"fmt"
	"io"
	"mime"
	"path/filepath"
	"strings"

	"github.com/emersion/go-message"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

const (
	maxAttachments = 100
	// maxAttached is the size of all of a mail's files together, before they are encoded.
	maxAttached = 25_000_000
)

// An attachment is a file as it was when it was opened.
type attachment struct {
	name string
	file *location.OpenFile
}

func (l *preparedMail) open(ctx context.Context, files []location.File) error {
	if len(files) > maxAttachments {
		return fault.Permanent(fmt.Errorf("there are %d, over the limit of %d", len(files), maxAttachments))
	}
	var total int64
	for _, file := range files {
		opened, err := file.Open(ctx, location.CopyOptions{MaxBytes: maxAttached})
		if err != nil {
			return err
		}
		l.attachments = append(l.attachments, &attachment{name: oneLine(file.Name()), file: opened})
		total += opened.Size()
		if total > maxAttached {
			return fault.Permanent(fmt.Errorf("with %s they come to %d bytes, over the limit of %d MB", file, total, maxAttached/1_000_000))
		}
	}
	return nil
}

func (l *preparedMail) close() {
	for _, a := range l.attachments {
		a.file.Close()
	}
}

func (a *attachment) part() (p part) {
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(a.name)), ";")
	// MIME does not allow base64 for a message within a message.
	if mediaType == "" || strings.HasPrefix(mediaType, "message/") || strings.HasPrefix(mediaType, "multipart/") {
		mediaType = "application/octet-stream"
	}
	// The name is given in both its encodings, since some mail programs read only one.
	p.header.SetContentType(mediaType, map[string]string{"name": a.name})
	p.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	p.header.Set("Content-Transfer-Encoding", "base64")
	p.fill = a.copyTo
	return p
}

func (a *attachment) copyTo(w *message.Writer) error {
	if _, err := io.Copy(w, io.NewSectionReader(a.file, 0, a.file.Size())); err != nil {
		return err
	}
	return a.file.CheckUnchanged()
}
