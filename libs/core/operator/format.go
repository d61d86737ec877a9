package operator

import (
	"encoding/json"
	"fmt"
)

// A Format is another tool's kind of metadata. Programs that read projects register those that they know.
type Format struct {
	// MatchesName and MatchesText report whether a file may be of the format, and whether it is.
	MatchesName func(name string) bool
	MatchesText func(text string) bool
	// NewReader returns a reader for the files of one folder.
	NewReader func() Reader
}

// A Reader reads files of a [Format]. An error may be a [*PositionError] or a [*KeyError].
type Reader interface {
	Read(text string) ([]*Operator, error)
	Close()
}

var formats []*Format

// RegisterFormat adds a format. It must be called before main starts.
func RegisterFormat(format *Format) { formats = append(formats, format) }

// formatOf returns the registered format that a file of that name may have, or nil.
func formatOf(name string) *Format {
	for _, format := range formats {
		if format.MatchesName(name) {
			return format
		}
	}
	return nil
}

// A PositionError is a fault in metadata, at a line and column.
type PositionError struct {
	Line, Column int
	Message      string
}

func (e *PositionError) Error() string { return e.Message }

// A KeyError is a fault in metadata that has been decoded, so that its position must be searched for.
type KeyError struct {
	// Operator is the operator's name, and Key a word that follows it in the file, near the fault. Either may be empty.
	Operator, Key string
	Message       string
}

func (e *KeyError) Error() string { return e.Message }

// Errorf returns a [*KeyError] of the operator.
func (o *Operator) Errorf(key, format string, args ...any) error {
	return &KeyError{Operator: o.Name, Key: key, Message: fmt.Sprintf(format, args...)}
}

// A Scalar is a JSON string, or a number or boolean as it was written.
type Scalar string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Scalar) UnmarshalJSON(document []byte) error {
	if json.Unmarshal(document, (*string)(s)) != nil {
		*s = Scalar(document)
	}
	return nil
}
